import contextlib
import os
from dataclasses import replace

import pytest
from docker.errors import APIError

from snellen_evaluator.sandbox.engine import Engine, EngineUnavailable
from snellen_evaluator.sandbox.reasons import Reason, diagnose
from snellen_platform.work.machine import gpus

from tests import tiny
from tests.sandbox.conftest import ANSWER_ZERO


def as_the_engine_has_it(sandbox, monkeypatch, path, **limits):
    """The team's container on a worker with GPU 1, which this machine need not have."""
    api, seen = sandbox.engine.api, []
    start = api.start

    def inspect_then_start(name):
        seen.append(api.inspect_container(name))
        start(name)

    monkeypatch.setattr(api, "start", inspect_then_start)
    job = replace(sandbox.job(**limits), engine=replace(sandbox.engine, gpu="1"))
    with contextlib.suppress(APIError):
        sandbox.run(path, job=job)
    return seen[-1]


def test_a_run_asks_for_its_workers_gpu_and_no_other(sandbox, monkeypatch):
    container = as_the_engine_has_it(sandbox, monkeypatch, sandbox.shell(ANSWER_ZERO))
    # HostConfig.DeviceRequests of the Engine API, as `docker run --gpus device=1` fills it.
    assert container["HostConfig"]["DeviceRequests"] == [
        {
            "Driver": "nvidia",
            "Count": 0,
            "DeviceIDs": ["1"],
            "Capabilities": [["gpu"]],
            "Options": {},
        }
    ]


def test_a_task_without_gpus_gets_none_whatever_the_image_asks(sandbox, monkeypatch):
    path = sandbox.shell(ANSWER_ZERO, Env=["NVIDIA_VISIBLE_DEVICES=all"])
    container = as_the_engine_has_it(sandbox, monkeypatch, path, gpu="none")
    assert not container["HostConfig"]["DeviceRequests"]
    asked = [line for line in container["Config"]["Env"] if line.startswith("NVIDIA_VISIBLE")]
    assert asked == ["NVIDIA_VISIBLE_DEVICES=void"]


def test_gpu_memory_has_its_own_reason():
    log = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 GiB."
    assert diagnose(log) == Reason.GPU_MEMORY


def test_an_isolation_runtime_is_used_or_refused(sandbox, monkeypatch):
    with pytest.raises(EngineUnavailable, match="no runtime called absent"):
        Engine.connect(owner="tests", isolation="absent")
    sandbox.engine = Engine.connect(owner=sandbox.engine.owner, isolation="io.containerd.runc.v2")
    container = as_the_engine_has_it(sandbox, monkeypatch, sandbox.shell(ANSWER_ZERO), gpu="none")
    assert container["HostConfig"]["Runtime"] == "io.containerd.runc.v2"


@pytest.mark.skipif(
    not (gpus() and os.environ.get("TEST_CUDA_IMAGE")),
    reason="needs an NVIDIA GPU and a CUDA runtime image in TEST_CUDA_IMAGE",
)
def test_a_cuda_bundle_runs_on_one_gpu(sandbox):
    image = os.environ["TEST_CUDA_IMAGE"]
    sandbox.engine = replace(sandbox.engine, gpu=next(iter(gpus())), runtime_image=image)
    before = (
        "import torch; assert torch.cuda.device_count() == 1; image = torch.tensor(image).cuda()"
    )
    assert sandbox.is_perfect(sandbox.bundle(tiny.PERFECT["grading"], before=before))
    hog = sandbox.bundle(before="import torch; torch.empty(1 << 40, device='cuda')")
    assert sandbox.failure(hog).reason == Reason.GPU_MEMORY
