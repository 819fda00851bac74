"""The one place where a container is made, so that every one has the same walls."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docker.errors import APIError
from docker.types import DeviceRequest, LogConfig, Mount, Ulimit

from snellen_evaluator.sandbox.job import Job
from snellen_evaluator.sandbox.reasons import Reason, Refused, RunFailed, diagnose

NOBODY = "65534:65534"
LOG_KEPT, LOG_LIMIT = 128 << 10, 256 << 20
SCRATCH_FILES = 100_000
KILLED = 137


@dataclass(frozen=True)
class Launch:
    image: str
    # None runs the image's own.
    command: Sequence[str] | None = None
    folder: str | None = None
    # By place in the container. Host paths are only ever mounted read-only.
    mounts: Mapping[str, Path] = field(default_factory=dict)
    volumes: Mapping[str, str] = field(default_factory=dict)
    writable: Sequence[str] = ()
    covered: Sequence[str] = ()
    gpu: bool = False


class Log:
    """The start and the end of what a container printed."""

    def __init__(self) -> None:
        self.size = 0
        self._head, self._tail = bytearray(), bytearray()

    def add(self, data: bytes) -> None:
        room = LOG_KEPT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-LOG_KEPT]
        self.size += len(data)

    def __str__(self) -> str:
        lost = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{lost:,} bytes left out]\n".encode() if lost else b""
        # PostgreSQL stores no NUL in text.
        return (self._head + gap + self._tail).decode(errors="replace").replace("\0", "\ufffd")


class Container:
    def __init__(self, job: Job, name: str) -> None:
        self.name, self.log = name, Log()
        self._job, self._api = job, job.engine.api
        self._stopped_by: BaseException | None = None
        self._stream: Any = self._api.attach(name, stream=True, demux=True)
        try:
            self._api.start(name)
        except APIError as error:
            text = str(error.explanation)
            if "exec:" not in text and "chdir" not in text:
                raise
            raise Refused(diagnose(text, Reason.START), text) from error
        self.started = time.monotonic()

    def stdout(self) -> Iterator[bytes]:
        """Until the container ends. What it writes to stderr goes to the log."""
        for out, err in self._stream:
            self.log.add(err or b"")
            if self.log.size > LOG_LIMIT:
                raise self.failure(Reason.OUTPUT, f"The log passed {LOG_LIMIT >> 20} MB.")
            if out:
                yield out

    def read_log_until(self, sign: bytes) -> None:
        for _, err in self._stream:
            self.log.add(err or b"")
            if sign in (err or b""):
                return

    def failure(self, reason: Reason, detail: str = "") -> RunFailed:
        return RunFailed(reason, detail, str(self.log))

    def stop(self, why: BaseException) -> None:
        self._stopped_by = self._stopped_by or why
        with suppress(APIError, OSError):  # It has just ended, or the engine has.
            self._api.kill(self.name)

    def wait(self) -> None:
        """Raises unless the container ends well."""
        code = self._api.wait(self.name)["StatusCode"]
        if isinstance(self._stopped_by, RunFailed):
            raise self.failure(self._stopped_by.reason, self._stopped_by.detail)
        if self._stopped_by:
            raise self._stopped_by
        if code == 0:
            return
        # An engine that is shutting down also kills containers. Then this request fails,
        # and the run is tried again rather than blamed.
        time.sleep(0.5 if code == KILLED else 0)
        state = self._api.inspect_container(self.name)["State"]
        if state["OOMKilled"]:
            raise self.failure(Reason.MEMORY, f"The limit is {self._job.limits.memory_mb:,} MB.")
        raise self.failure(diagnose(str(self.log)), f"Exit code {code}.")

    def watch(self, ended: threading.Event, check: Callable[[], None]) -> None:
        seconds = self._job.limits.seconds
        while not ended.wait(0.1):
            try:
                check()
                if time.monotonic() - self.started > seconds:
                    raise RunFailed(Reason.TIME, f"The limit is {seconds:g} s.")
            except Exception as error:
                self.stop(error)

    def close(self) -> None:
        with suppress(OSError):
            self._stream.close()


@contextmanager
def contained(job: Job, launch: Launch, check: Callable[[], None]) -> Iterator[Container]:
    """A running container. It is killed when its time is up or `check` raises."""
    with created(job, launch) as name:
        container, ended = Container(job, name), threading.Event()
        threading.Thread(target=container.watch, args=(ended, check), daemon=True).start()
        try:
            yield container
        finally:
            ended.set()
            container.close()


@contextmanager
def created(job: Job, launch: Launch) -> Iterator[str]:
    engine = job.engine
    cpus = min(job.limits.cpus, engine.info["NCPU"])
    name = engine.api.create_container(
        launch.image,
        entrypoint=list(launch.command) if launch.command else None,
        working_dir=launch.folder,
        user=NOBODY,
        hostname="snellen",
        environment=_environment(cpus, launch),
        labels=engine.labels(job.name),
        # Beside network_mode, this skips setting up a network sandbox: 0.3 s a start.
        network_disabled=True,
        healthcheck={"test": ["NONE"]},
        stop_signal="SIGKILL",
        use_config_proxy=False,
        host_config=engine.api.create_host_config(**_walls(job, launch, cpus)),
    )["Id"]
    try:
        yield name
    finally:
        engine.remove("container", name)


def _environment(cpus: float, launch: Launch) -> dict[str, str]:
    # Libraries size their pools by the host's cores, and then fight over their share.
    threads = str(max(1, math.floor(cpus)))
    pools = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    return {
        "HOME": "/tmp",
        "USER": "nobody",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        # Real bundles unpickle whole models, which the sandbox makes harmless.
        "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",
        # Fail at once where a library would retry the network for minutes.
        "HF_HUB_OFFLINE": "1",
        "NO_ALBUMENTATIONS_UPDATE": "1",
        **dict.fromkeys(pools, threads),
        # Threads that spin while they wait are many times slower beside any other work.
        "OMP_WAIT_POLICY": "PASSIVE",
        # CUDA images ask for every GPU, which an engine that defaults to NVIDIA's runtime grants.
        **({} if launch.gpu else {"NVIDIA_VISIBLE_DEVICES": "void"}),
    }


def _walls(job: Job, launch: Launch, cpus: float) -> dict[str, Any]:
    limits, gpu = job.limits, job.engine.gpu
    hosts = job.folder("etc") / "hosts"
    hosts.write_text("127.0.0.1 localhost snellen\n")
    hosts.chmod(0o644)
    binds = {"/etc/hosts": hosts, **launch.mounts}
    scratch = f"exec,mode=1777,size={limits.tmp_mb}m,nr_inodes={SCRATCH_FILES}"
    return {
        "network_mode": "none",
        "read_only": True,
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "runtime": job.engine.isolation,
        "mem_limit": limits.memory_mb << 20,
        "memswap_limit": limits.memory_mb << 20,
        "nano_cpus": int(cpus * 1e9),
        "pids_limit": limits.processes,
        "shm_size": limits.shm_mb << 20,
        "ipc_mode": "private",
        "ulimits": [Ulimit(name="core", soft=0, hard=0)],
        "log_config": LogConfig(type="none"),
        "tmpfs": dict.fromkeys(("/tmp", *launch.writable), scratch)
        | dict.fromkeys(launch.covered, "ro,size=4k"),
        "mounts": [Mount(at, str(path), "bind", read_only=True) for at, path in binds.items()]
        + [Mount(at, volume, "volume", no_copy=True) for at, volume in launch.volumes.items()],
        "device_requests": (
            [DeviceRequest(driver="nvidia", device_ids=[gpu], capabilities=[["gpu"]])]
            if gpu and launch.gpu
            else None
        ),
    }
