"""Gets a file to a round: a small one in one request, and a large one by tus."""

import base64
import hashlib
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from snellen_evaluator.errors import InputError, printable
from snellen_platform.client import logins
from snellen_platform.client.server import Json, Refused, Server, Unreachable

SMALL_BYTES = 2**22
LEAST_CHUNK, MOST_CHUNK = 2**20, 2**25
# A chunk is sized to take about this long, and is given up after SILENCE.
CHUNK_SECONDS, SILENCE_SECONDS = 2, 120
PATIENCE_SECONDS = 600
TUS = {"Tus-Resumable": "1.0.0"}

# Told how many bytes have arrived, or None while the connection is lost.
Progress = Callable[[int | None], None]


def submit(
    server: Server, round: str, path: Path, name: str, progress: Progress
) -> tuple[Json, bool]:
    """The submission, and whether it is new."""
    file_name, before = printable(path.name), _version(path)
    with path.open("rb") as file:
        if before[0] <= SMALL_BYTES:
            files = {"file": (file_name, file)}
            reply = server.send("POST", f"{round}/submissions", data={"name": name}, files=files)
            return server.read(reply), reply.status_code == 201
        # Where a later command finds this upload, for as long as the file stays the same.
        key = repr((server.url, round, path.resolve(), before)).encode()
        note = logins.folder() / f"upload-{hashlib.sha256(key).hexdigest()[:32]}"
        upload = _resumable(server, note) or _begin(server, round, file_name, before[0])
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_text(upload)
        _send(server, upload, file, before[0], progress)
    if _version(path) != before:
        note.unlink()
        server.send("DELETE", f"/uploads/{upload}", headers=TUS)
        raise InputError(f"{file_name} changed while it was being sent. Submit it again.")
    # The server reads the whole file for its hash before it answers.
    fields = {"name": name, "upload": upload}
    reply = server.send("POST", f"{round}/submissions", data=fields, wait=3600)
    note.unlink(missing_ok=True)
    return server.read(reply), reply.status_code == 201


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _resumable(server: Server, note: Path) -> str | None:
    with suppress(FileNotFoundError, ValueError, Refused):
        upload = str(uuid.UUID(note.read_text()))
        _offset(server, upload)
        return upload
    return None


def _begin(server: Server, round: str, file_name: str, size: int) -> str:
    """Only the id is taken from the reply, so that the token goes to no other address."""
    metadata = f"filename {base64.b64encode(file_name.encode()).decode()}"
    headers = TUS | {"Upload-Length": str(size), "Upload-Metadata": metadata}
    return server.send("POST", f"{round}/uploads", headers=headers).headers["Location"][-36:]


def _offset(server: Server, upload: str) -> int:
    return int(server.send("HEAD", f"/uploads/{upload}", headers=TUS).headers["Upload-Offset"])


def _send(server: Server, upload: str, file: IO[bytes], size: int, progress: Progress) -> None:
    chunk, moved_at, offset = 4 * LEAST_CHUNK, time.monotonic(), _offset(server, upload)
    while offset < size:
        progress(offset)
        started = time.monotonic()
        reached = _send_chunk(server, upload, file, offset, chunk)
        if reached is None:
            progress(None)
            time.sleep(min(15, 0.5 + (started - moved_at) / 2))
            try:
                reached = _offset(server, upload)
            except Unreachable:
                reached = offset
            except Refused:
                raise InputError("The upload has expired, or its token was revoked.") from None
        if reached > offset:
            moved_at = time.monotonic()
        elif time.monotonic() - moved_at > PATIENCE_SECONDS:
            raise Unreachable("The upload is stuck. The same command resumes it, within a day.")
        rate = (reached - offset) / max(time.monotonic() - started, 1e-3)
        chunk, offset = int(min(MOST_CHUNK, max(LEAST_CHUNK, rate * CHUNK_SECONDS))), reached
    progress(size)


def _send_chunk(server: Server, upload: str, file: IO[bytes], offset: int, size: int) -> int | None:
    """The new offset, if the chunk arrived."""
    from tusclient.client import TusClient
    from tusclient.exceptions import TusCommunicationError

    uploader = TusClient(server.url, server.headers).uploader(file_stream=file, chunk_size=size)
    uploader.set_url(f"{server.url}/api/uploads/{upload}")
    uploader.offset = offset
    if uploader.stop_at <= offset:
        raise InputError("The file shrank while it was being sent. Submit it again.")

    def send() -> None:
        with suppress(TusCommunicationError):
            uploader.upload_chunk()  # type: ignore[no-untyped-call]

    # tuspy sets no timeout, and a dead connection would hold it for ever.
    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    thread.join(SILENCE_SECONDS)
    return uploader.offset if uploader.offset > offset else None
