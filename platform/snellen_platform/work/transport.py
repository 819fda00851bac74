"""A broker that is a folder, for installations without Redis."""

import json
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual

from snellen_evaluator.files.saving import whole_file


class Channel(virtual.Channel):
    """Kombu's own filesystem channel lets a reader take a half-written message.

    A queue holds only its latest message, since each worker that finds work wakes the next.
    """

    def _path(self, queue: str) -> Path:
        client: Any = self.connection.client
        folder = Path(client.transport_options["folder"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{queue}.json"

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        with whole_file(self._path(queue)) as file:
            file.write(json.dumps(message).encode())

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        path = self._path(queue)
        try:
            text = path.read_text()
            # Of several readers, this succeeds for one. It looks for work only afterwards, so it
            # also answers a message that came in between.
            path.unlink()
            return json.loads(text)
        except (FileNotFoundError, ValueError):  # Taken, or emptied by a power cut.
            raise Empty from None

    def _purge(self, queue: str) -> int:
        try:
            self._get(queue)
        except Empty:
            return 0
        return 1


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.02
    driver_type = driver_name = "folder"
