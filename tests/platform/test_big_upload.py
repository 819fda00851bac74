"""benchmarks/big_upload.py does this with 2 GB."""

import hashlib
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import requests
from tusclient.client import TusClient

from tests.platform.calls import BYTES, ROUND, TUS, bearer
from tests.platform.site import until

SIZE = 200 * 2**20


def resident(pid):
    """Of a process and all that it started."""
    own = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(resident(child) for path in children for child in path.read_text().split())


def send_half_and_hang_up(url, headers, data):
    address = urlsplit(url)
    fields = headers | TUS | {"Host": address.netloc, "Content-Type": BYTES, "Upload-Offset": 0}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    with socket.create_connection((address.hostname, address.port)) as connection:
        start = f"PATCH {address.path} HTTP/1.1\r\n{head}Content-Length: {len(data)}\r\n\r\n"
        connection.sendall(start.encode())
        connection.sendall(data[: len(data) // 2])


def test_tuspy_resumes_a_cut_upload_while_the_server_hardly_grows(world, serve, settings):
    site, headers = serve("--web-only"), bearer(world.member)
    data = b"\x1f\x8b" + os.urandom(SIZE - 2)
    (path := world.path("model.tar.gz")).write_bytes(data)
    tus = TusClient(f"{site.url}{ROUND}/uploads", headers)

    def upload():
        url = tus.uploader(str(path), metadata={"filename": path.name}).create_url()
        send_half_and_hang_up(url, headers, data)
        until(lambda: tus.uploader(str(path), url=url).offset == SIZE // 2)
        tus.uploader(str(path), url=url).upload()
        fields = {"upload": url.rpartition("/")[2]}
        return requests.post(f"{site.url}{ROUND}/submissions", fields, headers=headers).json()

    sizes = [resident(site.process.pid)]
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(upload)
        while not sending.done():
            sizes.append(resident(site.process.pid))
            time.sleep(0.01)
    assert sending.result()["sha256"] == hashlib.sha256(data).hexdigest()
    assert sending.result()["file_name"] == path.name
    # Each of the two requests has half of SIZE. boto3 needs a fixed amount besides.
    assert max(sizes) - sizes[0] < SIZE / 4 + (40 << 20 if settings.SNELLEN_BUCKET else 0)
