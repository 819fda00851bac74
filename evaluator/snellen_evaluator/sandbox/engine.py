"""The Docker engine, and how this worker uses it."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import docker
from docker.errors import APIError, DockerException

from snellen_evaluator.errors import InputError

OWNER, RUN = "snellen.owner", "snellen.run"
# Loading an image of many gigabytes is one request.
REQUEST_SECONDS = 1800


class EngineUnavailable(InputError):
    """No container can run on this machine. The text says why."""


@dataclass(frozen=True)
class Engine:
    api: docker.APIClient
    # Marks what this installation made, since several may share an engine.
    owner: str
    gpu: str | None = None
    runtime_image: str | None = None
    # An OCI runtime that the engine knows, such as gVisor's `runsc`.
    isolation: str | None = None

    @classmethod
    def connect(
        cls,
        *,
        owner: str,
        gpu: str | None = None,
        runtime_image: str | None = None,
        isolation: str | None = None,
    ) -> "Engine":
        try:
            api = docker.from_env(version="auto", timeout=10).api
        except DockerException as error:
            advice = (
                "Add this user to the `docker` group."
                if "Permission denied" in str(error)
                else "Start Docker, or set DOCKER_HOST."
            )
            raise EngineUnavailable(f"No Docker engine answers. {advice}") from error
        api.timeout = REQUEST_SECONDS
        engine = cls(api, owner, gpu, runtime_image or None, isolation or None)
        if isolation and isolation not in engine.info["Runtimes"]:
            raise EngineUnavailable(f"The Docker engine has no runtime called {isolation}.")
        # The engine would drop such a limit with no more than a warning.
        if not (engine.info["MemoryLimit"] and engine.info["PidsLimit"]):
            raise EngineUnavailable(
                "The Docker engine cannot limit memory and processes. Enable those cgroups."
            )
        return engine

    @cached_property
    def info(self) -> dict[str, Any]:
        return dict(self.api.info())

    def gives_gpu(self, wish: str, *, to_bundle: bool) -> bool:
        # NVIDIA's hook writes into /usr, which is read-only unless bundles run in an image.
        return bool(self.gpu and wish != "none" and (self.runtime_image or not to_bundle))

    def labels(self, run: str) -> dict[str, str]:
        return {OWNER: self.owner, RUN: run}

    def leftovers(self) -> list[tuple[str, str, str]]:
        """The run, type and id of all that we made, containers before what they use."""
        ours: dict[str, Any] = {"label": f"{OWNER}={self.owner}"}
        found = {
            "container": self.api.containers(all=True, filters=ours),
            "volume": self.api.volumes(filters=ours)["Volumes"] or [],
            "image": self.api.images(filters=ours),
        }
        return [
            (thing["Labels"].get(RUN, ""), kind, thing.get("Id") or thing["Name"])
            for kind, things in found.items()
            for thing in things
        ]

    def remove(self, kind: str, name: str) -> None:
        # Whoever else is removing it, or else the next clearing, finishes the job.
        with suppress(APIError, OSError):
            getattr(self.api, f"remove_{kind}")(name, force=True)

    def clear(self, leftovers: list[tuple[str, str, str]], live: Container[str]) -> None:
        for run, kind, name in leftovers:
            if run not in live:
                self.remove(kind, name)
