"""The zip: a manifest, one file of JSON lines for each table, and the files that the rows name."""

from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict

from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import Archive, open_zip

# Raise it whenever what is stored changes. docs/architecture.md says what else that takes.
FORMAT = 1
MANIFEST = "snellen-export.json"
# A challenge holds every team's models, so it may be far larger than any one upload.
MAX_BYTES = 16 << 40


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int
    # By model, the SHA-256 of its file of rows.
    tables: dict[str, str]


def rows_name(label: str) -> str:
    return f"rows/{label}.jsonl"


def blob_name(digest: str) -> str:
    return f"blobs/{digest}"


def is_export(path: Path) -> bool:
    """A zip that cannot be opened is no export, and whoever reads it next says why."""
    try:
        with open_export(path) as archive:
            return PurePosixPath(MANIFEST) in archive.files
    except (InputError, OSError):
        return False


def open_export(path: Path, name: str = "") -> AbstractContextManager[Archive]:
    return open_zip(path, name=name, limit=MAX_BYTES)
