import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.core.files.uploadedfile import TemporaryUploadedFile

from snellen_platform.accounts.models import User
from snellen_platform.uploads import store
from snellen_platform.uploads.models import Upload
from snellen_platform.uploads.refusals import Refusal
from snellen_platform.work import blobs


@dataclass(frozen=True)
class Received:
    """A whole file, however it came."""

    name: str
    # On this machine, to read during this request.
    path: Path
    upload: Upload | None = None

    @classmethod
    def spooled(cls, file: TemporaryUploadedFile) -> "Received":
        store.require_size(file.size or 0)
        return cls(file.name or "upload", Path(file.temporary_file_path()))

    @classmethod
    def uploaded(cls, owner: User, key: uuid.UUID) -> "Received":
        upload = store.find(owner, key)
        if (offset := store.offset_of(upload)) < upload.size:
            message = f"Only {offset:,} of the {upload.size:,} bytes of {upload} have arrived."
            raise Refusal(409, "upload_incomplete", message)
        return cls(upload.name, upload.path, upload)

    @contextmanager
    def taken(self) -> Iterator[Path]:
        """A path that may be moved. After an exception, the upload is there for another try."""
        if self.upload is None:
            yield self.path
            return
        with blobs.scratch() as folder:
            # A link of its own, since a double click sends two requests for one upload.
            try:
                (link := folder / "upload").hardlink_to(self.path)
            except FileNotFoundError:
                raise store.gone() from None
            yield link
        self.discard()

    def store(self) -> str:
        """The file's hash, by which a chore on any machine gets it from `blobs`."""
        with self.taken() as path:
            return blobs.put(path)

    def discard(self) -> None:
        if self.upload:
            store.discard(self.upload)
