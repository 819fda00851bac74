"""Stored files on S3. Importing this takes the `services` extra."""

import io
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from boto3.exceptions import Boto3Error  # type: ignore[import-untyped]
from boto3.s3.transfer import TransferConfig  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
from django.core.files import File
from storages.backends.s3 import S3Storage

from snellen_platform.work.storage import Store

WHOLE_BYTES = 4 << 20


class BucketStorage(S3Storage, Store):  # type: ignore[misc]
    errors = (OSError, Boto3Error, BotoCoreError, ClientError)
    client_config = Config(connect_timeout=5, retries={"mode": "standard"})
    # By default boto3 holds twenty parts of 8 MB in memory for each upload.
    transfer_config = TransferConfig(max_concurrency=2)
    transfer_config.max_in_memory_upload_chunks = 1

    def __str__(self) -> str:
        return f"s3://{self.bucket_name}/{self.location}".rstrip("/")

    @property
    def bucket(self) -> Any:
        # The base class shares one thread's with all, though boto3's resources are not safe so.
        return self.connection.Bucket(self.bucket_name)

    def listing(self, folder: str) -> Iterator[tuple[str, datetime]]:
        prefix = self._normalize_name(f"{folder}/")
        for found in self.bucket.objects.filter(Prefix=prefix):
            yield f"{folder}/{found.key.removeprefix(prefix)}", found.last_modified

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        """The base class would take all of a download into memory before its first byte."""
        stored = self.bucket.Object(self._normalize_name(name))
        try:
            first = stored.get()
        except self.connection.meta.client.exceptions.NoSuchKey:
            raise FileNotFoundError(f"{self}/{name} does not exist.") from None
        if first["ContentLength"] <= WHOLE_BYTES:
            return File(io.BytesIO(first["Body"].read()), name)
        return File(io.BufferedReader(_Stream(stored, first), 1 << 20), name)


class _Stream(io.RawIOBase):
    """One response for as long as it is read in order, and a new range after a seek."""

    def __init__(self, stored: Any, first: dict[str, Any]) -> None:
        self._stored, self._body = stored, first["Body"]
        self.size: int = first["ContentLength"]
        self._position = self._body_position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size:
            return 0
        if self._position != self._body_position:
            self._body.close()
            self._body = self._stored.get(Range=f"bytes={self._position}-")["Body"]
        data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        self._position = self._body_position = self._position + len(data)
        return len(data)

    def close(self) -> None:
        self._body.close()
        super().close()
