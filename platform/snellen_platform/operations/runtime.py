"""Looks inside the runtime, from a container as a bundle would."""

from importlib.util import find_spec

from django.conf import settings
from docker.errors import APIError
from docker.types import DeviceRequest, Mount

from snellen_evaluator.errors import InputError, how_to_install
from snellen_evaluator.sandbox.cache import readable_folder
from snellen_evaluator.sandbox.container import NOBODY
from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.runtime import find_runtime
from snellen_platform.work import blobs

# The modules of the `runtime` extra.
MODULES = (
    "torch",
    "torchvision",
    "timm",
    "segmentation_models_pytorch",
    "albumentations",
    "pandas",
    "sklearn",
)
SECONDS = 120


def packages_notice() -> str:
    """What to do if bundles would lack the usual packages. An image is left to `doctor`."""
    if settings.SNELLEN_RUNTIME_IMAGE:
        return ""
    return advice_on([name for name in MODULES if not find_spec(name)])


def advice_on(missing: list[str]) -> str:
    if not missing:
        return ""
    fix = (
        "Build docker/runtime.Dockerfile, and name the image in SNELLEN_RUNTIME_IMAGE."
        if settings.SNELLEN_RUNTIME_IMAGE
        else f"On each worker's machine, run: {how_to_install('runtime')}"
    )
    return f"Bundles cannot import {', '.join(missing)}, as many real ones do. {fix}"


def missing_in(engine: Engine) -> list[str]:
    code = f"import importlib.util as u\nprint(*(m for m in {MODULES} if not u.find_spec(m)))"
    return run(engine, code).split()


def run(engine: Engine, code: str, *, gpu: str | None = None) -> str:
    """What the code prints. It is mounted from the data folder, as a model and its frames are."""
    runtime, api = find_runtime(engine, [settings.SNELLEN_HOME]), engine.api
    with blobs.scratch() as scratch:
        (script := readable_folder(scratch / "probe") / "probe.py").write_text(code)
        script.chmod(0o644)
        binds = {**runtime.mounts, "/probe": script.parent}
        gpus = [DeviceRequest(driver="nvidia", device_ids=[str(gpu)], capabilities=[["gpu"]])]
        walls = api.create_host_config(
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            runtime=engine.isolation,
            tmpfs={"/tmp": "mode=1777"},
            mounts=[Mount(at, str(path), "bind", read_only=True) for at, path in binds.items()],
            device_requests=gpus if gpu else None,
        )
        name = None
        try:
            name = api.create_container(
                runtime.image,
                entrypoint=[runtime.python, "-I", "/probe/probe.py"],
                user=NOBODY,
                host_config=walls,
            )["Id"]
            api.start(name)
            if api.wait(name, timeout=SECONDS)["StatusCode"]:
                said = api.logs(name).decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"The runtime's Python failed: {said}")
            return api.logs(name, stderr=False).decode(errors="replace").strip()
        except APIError as error:
            raise InputError(_explained(str(error.explanation))) from None
        finally:
            if name:
                engine.remove("container", name)


def _explained(refusal: str) -> str:
    if "bind source path does not exist" in refusal:
        return (
            f"The engine cannot see {settings.SNELLEN_HOME}. Run workers on the engine's machine. "
            "In a container, mount SNELLEN_HOME at the same path as it has on the host."
        )
    if "could not select device driver" in refusal:
        return "The engine cannot hand out GPUs. Install the NVIDIA Container Toolkit."
    return f"The engine could not start the runtime: {refusal}"
