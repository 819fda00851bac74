"""Reads a `docker save` or OCI archive, and writes the one image in it again for the engine.

The engine never sees a team's own manifest, so its tags cannot replace another image.
"""

import gzip
import io
import json
import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import zstandard
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import allowance, too_much
from snellen_evaluator.sandbox.forms import compression
from snellen_evaluator.sandbox.reasons import Reason, Refused

MAX_ENTRIES, MAX_LAYERS, MAX_JSON_BYTES = 10_000, 120, 4 << 20
BLOCK = 1 << 20
SAVE = "Make it with `docker save IMAGE -o model.tar`; a code bundle must be a zip."
_DAMAGE = (
    tarfile.TarError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zstandard.ZstdError,
    zlib.error,
    EOFError,
    RecursionError,
)


class _Saved(BaseModel):
    config: str = Field(alias="Config")
    layers: list[str] = Field(alias="Layers", max_length=MAX_LAYERS)


class _Blob(BaseModel):
    digest: str

    @property
    def path(self) -> str:
        return "blobs/" + self.digest.replace(":", "/")


class _Oci(BaseModel):
    """An index, or a manifest."""

    manifests: list[_Blob] = Field([], max_length=50)
    config: _Blob | None = None
    layers: list[_Blob] = Field([], max_length=MAX_LAYERS)


class Command(BaseModel):
    """All that is kept of an image's settings. Its user, ports and health check are dropped."""

    Entrypoint: list[str] | None = None
    Cmd: list[str] | None = None
    Env: list[str] | None = None
    WorkingDir: str | None = None
    Volumes: dict[str, Any] | None = Field(None, max_length=32, exclude=True)


class _Config(BaseModel):
    os: str = ""
    architecture: str = ""
    config: Command | None = None
    rootfs: dict[str, Any] = {}


class _Header(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        # tarfile reads an extended header into memory, whatever size it claims.
        if not self.isreg() and self.size > MAX_JSON_BYTES:
            raise tarfile.ReadError("a header is too long")
        return super()._proc_member(tar)  # type: ignore[misc, no-any-return]


@dataclass
class _Unpacker:
    scratch: Path
    room: int

    def plain(self, file: IO[bytes], name: str) -> IO[bytes]:
        """The file itself, or a decompressed copy."""
        kind = compression(file.read(6))
        file.seek(0)
        if kind is None:
            return file
        openers: dict[str, Any] = {"gzip": gzip.open, "xz": lzma.open, "zstd": zstandard.open}
        source, path = openers[kind](file, "rb"), self.scratch / name
        with path.open("wb") as copy:
            while block := source.read(BLOCK):
                self.spend(len(block))
                copy.write(block)
        return path.open("rb")

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise too_much("It")


class Image:
    def __init__(self, file: IO[bytes], unpacker: _Unpacker, platform: str) -> None:
        self._tar, self._unpacker = tarfile.TarFile(fileobj=file, tarinfo=_Header), unpacker
        self._members: dict[str, tarfile.TarInfo] = {}
        for number, member in enumerate(self._tar):
            if number >= MAX_ENTRIES:
                raise InputError(f"It holds far more files than an image archive does. {SAVE}")
            self._members[posixpath.normpath(member.name)] = member
        self._config, self._layers = self._choose(platform)
        self.command = self._config.config or Command()
        if not (self.command.Entrypoint or self.command.Cmd):
            raise Refused(Reason.START, "It has neither.")

    def for_engine(self, labels: Mapping[str, str], tag: str) -> Iterator[bytes]:
        """A tar stream for `docker load`."""
        config = self._config.model_dump()
        config["config"]["Labels"] = dict(labels)
        layers = [f"{number}.tar" for number in range(len(self._layers))]
        manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": layers}]
        for name, value in (("manifest.json", manifest), ("config.json", config)):
            yield from _entry(name, io.BytesIO(json.dumps(value).encode()))
        for name, layer in zip(layers, self._layers, strict=True):
            with self._unpacker.plain(self._open(layer), "layer") as file:
                # The engine would unpack a second wrapping with no limit.
                if compression(head := file.read(6)) or head.startswith(b"BZh"):
                    raise InputError(f"A layer is compressed twice, or with bzip2. {SAVE}")
                yield from _entry(name, file)
        yield bytes(2 * tarfile.BLOCKSIZE)

    def _choose(self, platform: str) -> tuple[_Config, list[str]]:
        found = {
            name: (_Config.model_validate_json(self._json(name)), layers)
            for name, layers in self._candidates()
        }
        built = {name: f"{config.os}/{config.architecture}" for name, (config, _) in found.items()}
        fitting = [name for name in found if built[name] == platform]
        if len(fitting) > 1:
            raise InputError(f"It holds {len(fitting)} images. Save only one.")
        if not fitting:
            # BuildKit adds its attestations as images for "unknown/unknown".
            others = ", ".join(sorted(set(built.values()) - {"unknown/unknown"}))[:100]
            if not others:
                raise InputError(f"It holds no image. {SAVE}")
            raise Refused(
                Reason.ARCHITECTURE,
                f"It is for {others}. Build it with `docker build --platform {platform}`.",
            )
        return found[fitting[0]]

    def _candidates(self) -> Iterator[tuple[str, list[str]]]:
        if "manifest.json" in self._members:
            saved = TypeAdapter(list[_Saved]).validate_json(self._json("manifest.json"))
            yield from ((image.config, image.layers) for image in saved[:50])
            return
        if "index.json" not in self._members:
            raise InputError(f"It is not a container image. {SAVE}")
        queue = ["index.json"]
        for name in queue:
            node = _Oci.model_validate_json(self._json(name))
            # An index may list platforms whose blobs were not saved.
            present = {blob.path for blob in node.manifests} & self._members.keys()
            queue += sorted(present - set(queue))[: 50 - len(queue)]
            if node.config:
                yield node.config.path, [layer.path for layer in node.layers]

    def _open(self, name: str) -> IO[bytes]:
        name = posixpath.normpath(name)
        member = self._members.get(name)
        if member and member.issym():  # Docker stores a repeated layer as a link to the first.
            target = posixpath.join(posixpath.dirname(name), member.linkname)
            member = self._members.get(posixpath.normpath(target))
        file = self._tar.extractfile(member) if member and member.isreg() else None
        if member is None or file is None:
            raise InputError(f"It lacks {name[:100]}. {SAVE}")
        self._unpacker.spend(member.size)
        return file

    def _json(self, name: str) -> bytes:
        return self._open(name).read(MAX_JSON_BYTES)


@contextmanager
def open_image(path: Path, scratch: Path, platform: str) -> Iterator[Image]:
    """`platform` is the engine's, such as linux/amd64."""
    unpacker = _Unpacker(scratch, allowance(path.stat().st_size))
    try:
        with path.open("rb") as upload, unpacker.plain(upload, "archive") as file:
            yield Image(file, unpacker, platform)
    except InputError as error:
        raise Refused(Reason.ARCHIVE, str(error)) from error
    except (*_DAMAGE, ValidationError) as error:
        raise Refused(Reason.ARCHIVE, f"It is damaged, or not an image. {SAVE}") from error


def _entry(name: str, file: IO[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = file.seek(0, io.SEEK_END)
    file.seek(0)
    yield header.tobuf()
    while block := file.read(BLOCK):
        yield block
    if padding := -header.size % tarfile.BLOCKSIZE:
        yield bytes(padding)
