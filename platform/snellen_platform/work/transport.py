"""A broker that is a folder, for installations without Redis."""

import json
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual

from snellen_evaluator.files.saving import whole_file


class Channel(virtual.Channel):
    """Kombu's own filesystem channel lets a reader take a half-written message."""

    def _folder(self, queue: str) -> Path:
        client: Any = self.connection.client
        folder = Path(client.transport_options["folder"], queue)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        name = f"{time.time_ns()}-{uuid.uuid4().hex}.json"
        with whole_file(self._folder(queue) / name) as file:
            file.write(json.dumps(message).encode())

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in sorted(self._folder(queue).glob("*.json")):
            try:
                text = path.read_text()
                path.unlink()  # Of several readers, this succeeds for one.
                return json.loads(text)
            except (FileNotFoundError, ValueError):  # Taken, or emptied by a power cut.
                continue
        raise Empty

    def _purge(self, queue: str) -> int:
        paths = list(self._folder(queue).glob("*.json"))
        for path in paths:
            path.unlink(missing_ok=True)
        return len(paths)


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.02
    driver_type = driver_name = "folder"
