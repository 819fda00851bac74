"""`snellen submit` is killed halfway through a large file and run again. Needs Linux.

Memory is the resident size of all of the server's processes together, sampled every 20 ms.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import harness


def family(pid):
    listed = (path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [each for children in listed for child in children for each in (child, *family(child))]


def resident(pids):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) for status in statuses) * 1024


def write_file(path, size):
    """Random, behind gzip's first bytes: it is taken for an image, and waits for a worker."""
    digest = hashlib.sha256()
    with path.open("wb") as file:
        while left := size - file.tell():
            block = (b"\x1f\x8b" + os.urandom(2**22))[:left]
            file.write(block)
            digest.update(block)
    return digest.hexdigest()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gb", type=float, default=2)
    size = int(parser.parse_args().gb * 2**30)
    with harness.installation() as folder:
        from snellen_platform.api.tokens import issue
        from snellen_platform.uploads import models
        from snellen_platform.work import blobs

        photos = harness.write_photos(folder / "photos", 8, 64)
        challenge = harness.load(harness.write_challenge(folder, photos))
        token = issue(harness.new_team(challenge, "team").user, "benchmark")[1]
        expected = write_file(path := folder / "model.tar.gz", size)
        with harness.served(workers=0) as address:
            pids = family(os.getpid())
            before = peak = resident(pids)
            own = {"SNELLEN_SERVER": address, "SNELLEN_TOKEN": token, "XDG_CONFIG_HOME": folder}
            command = [sys.executable, "-m", "snellen_platform", "submit", path, "--json"]

            def run(cut):
                """The client's output, and each length that the server's file was seen to have."""
                nonlocal peak
                client = subprocess.Popen(
                    [*command, "--task=regression"], env=os.environ | own, stdout=subprocess.PIPE
                )
                seen = []
                while client.poll() is None:
                    time.sleep(0.02)
                    peak = max(peak, resident(pids))
                    with suppress(FileNotFoundError):
                        seen += [part.stat().st_size for part in models.folder().glob("*")]
                    if cut and seen and seen[-1] >= size // 2:
                        client.kill()
                return client.stdout.read(), seen

            started = time.perf_counter()
            kept = run(cut=True)[1][-1]
            printed, seen = run(cut=False)
            seconds, digest = time.perf_counter() - started, json.loads(printed)["sha256"]
        with blobs.local(digest) as stored:
            matches = expected == digest == blobs.digest_of(stored)
        rows = [
            ["File", f"{size / 2**20:,.0f} MB"],
            ["Cut at", f"{kept / 2**20:,.0f} MB"],
            ["Resumed from", f"{min(seen) / 2**20:,.0f} MB"],
            ["Stored file has the same SHA-256", "yes" if matches else "NO"],
            ["Server before", f"{before / 2**20:,.0f} MB in {len(pids)} processes"],
            ["Server's greatest growth", f"{(peak - before) / 2**20:,.1f} MB"],
            ["Both commands, with hashing and storing", f"{seconds:.1f} s"],
        ]
        harness.print_table(["", "Measured"], rows)
        sys.exit(not (matches and kept <= min(seen) < size and peak - before < 100 * 10**6))


if __name__ == "__main__":
    main()
