"""The parts of this machine that a bundle can read when no runtime image is named."""

import sys
from collections.abc import Iterable
from pathlib import Path

ROOT_FOLDERS = tuple(Path("/", name) for name in ("bin", "sbin", "lib", "lib64"))
# Settings and sources are no part of a runtime, and can hold secrets.
COVERED = ("/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src")


def host_folders() -> list[Path]:
    prefixes = [Path(sys.base_prefix), Path(sys.prefix)]
    wanted = {
        Path("/usr"),
        Path("/etc/ld.so.cache"),
        *prefixes,
        *(prefix.resolve() for prefix in prefixes),
        *(path for path in ROOT_FOLDERS if not path.is_symlink()),
    }
    return sorted(path for path in wanted if path.exists() and not wanted & set(path.parents))


def exposed(paths: Iterable[Path]) -> str:
    """What to do, if a bundle could read any of these."""
    folders = [folder.resolve() for folder in host_folders()]
    for path in paths:
        for folder in folders:
            if path.resolve().is_relative_to(folder):
                return (
                    f"{path} lies under {folder}, which teams' bundles can read. Move it, or "
                    "name a runtime image in SNELLEN_RUNTIME_IMAGE."
                )
    return ""
