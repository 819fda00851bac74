"""A misbehaving model is stopped for the right reason, and leaves nothing behind."""

import json
import socket
import struct
import time
import zlib
from dataclasses import replace

import pytest

from snellen_evaluator.sandbox import container
from snellen_evaluator.sandbox.engine import EngineUnavailable
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.demo.packing import tar

from tests import tiny
from tests.sandbox.conftest import ANSWER_ZERO

LOOK_AROUND = """
import json, socket
from pathlib import Path
status = dict(line.split(":\\t", 1) for line in open("/proc/self/status").read().splitlines())
places = [p for p in Path("/").iterdir() if p.name not in ("proc", "sys", "dev", "usr")]
skipped = (sys.prefix, sys.base_prefix)
files = []
for place in (p for p in places if not p.is_symlink()):
    for root, folders, names in os.walk(place):
        folders[:] = [f for f in folders if os.path.join(root, f) not in skipped]
        files += [os.path.join(root, name) for name in names]
mounts = [line.split() for line in open("/proc/mounts")]
print(json.dumps({
    "files": files,
    "text": [open(f).read() for f in files if f.startswith(("/snellen", "/etc/host"))],
    "environment": dict(os.environ),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "writable": [m[1] for m in mounts if m[3].startswith("rw") and os.access(m[1], os.W_OK)],
    "status": {key: status[key] for key in ("Uid", "CapBnd", "NoNewPrivs")},
    "processes": [p for p in os.listdir("/proc") if p.isdigit()],
}))
"""


def test_a_bundle_finds_only_its_own_files_and_the_frames(sandbox, monkeypatch):
    monkeypatch.setenv("SNELLEN_SECRET_KEY", "the-workers-secret")
    sandbox.run(sandbox.bundle(load="print('an earlier team')"))
    seen = json.loads(sandbox.run(sandbox.bundle(load=LOOK_AROUND)).log)

    assert {name for name in seen["files"] if not name.startswith("/etc/")} == {
        "/model/model.py",
        "/snellen/driver.py",
        "/snellen/plan",
        "/frames/0",
    }
    everything = json.dumps(seen)
    for secret in ("test_0", "test-p", "centre", "the-workers-secret", "docker.sock", "earlier"):
        assert secret not in everything
    assert seen["interfaces"] == ["lo"]
    assert {place for place in seen["writable"] if not place.startswith(("/dev/", "/proc/"))} == {
        "/tmp"
    }
    assert seen["status"] == {
        "Uid": "\t".join(["65534"] * 4),
        "CapBnd": "0" * 16,
        "NoNewPrivs": "1",
    }
    assert seen["processes"] == ["1"]


def test_an_image_finds_no_names_order_or_metadata(sandbox):
    for path in (sandbox.data / "test").iterdir():
        path.write_bytes(path.read_bytes() + b"grade in a trailer")
    script = "cat /input/*.json; ls -R /input; grep -rl trailer /input; ls /sys/class/net"
    log = sandbox.run(sandbox.shell(script + ANSWER_ZERO)).log
    assert log.count(".png") == 2 * tiny.CASES["test"]
    assert log.endswith("\nlo\n")
    for secret in ("test_0", "test-p", "centre", "trailer"):
        assert secret not in log


def test_a_listener_on_the_host_cannot_be_reached(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        load = f"import socket; socket.create_connection({listener.getsockname()}, 2)"
        failure = sandbox.failure(sandbox.bundle(load=load))
        assert "refused" in failure.log or "unreachable" in failure.log
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_hosts_python_is_refused_if_it_would_show_the_data(sandbox):
    job = replace(sandbox.job(), private=[sandbox.folder.parents[-1] / "usr/share/labels"])
    with pytest.raises(EngineUnavailable, match="lies under /usr"):
        sandbox.run(sandbox.bundle(), job=job)


@pytest.mark.parametrize(
    "script",
    [
        "ln -s {truth} /output/predictions.csv",
        "echo x > /output/a; ln /output/a /output/predictions.csv",
        "mkfifo /output/predictions.csv",
        "mknod /output/predictions.csv c 1 5; true",
        "mkdir /output/predictions.csv",
    ],
)
def test_only_regular_files_count_as_output(sandbox, script):
    # A valid prediction file, which a followed link would score as perfect.
    truth = sandbox.folder / "truth.csv"
    job = sandbox.job()
    rows = [f"{job.photos.aliases[case.image]},0" for case in job.cases]
    truth.write_text("\n".join(["image,prediction", *rows]))
    failure = sandbox.failure(sandbox.shell(script.format(truth=truth)), job=job)
    assert failure.reason == Reason.ANSWERS
    assert "no regular file" in failure.detail


def test_a_linked_folder_of_masks_is_not_followed(sandbox):
    script = f"ln -s {sandbox.data}/test-masks /output/masks"
    assert "no regular file" in sandbox.failure(sandbox.shell(script), "lesions").detail


@pytest.mark.parametrize(
    "script",
    [
        "cat /dev/zero > /output/big",
        "cat /dev/zero > /tmp/big",
        "cat /dev/zero > /dev/shm/big",
        "i=0; while : > /output/$i; do i=$((i+1)); done",
        "i=0; while : > /tmp/$i; do i=$((i+1)); done",
        "dd of=/output/predictions.csv bs=1M seek=1000000 count=0",
        "yes",
        "yes >&2",
    ],
)
def test_filling_any_place_ends_the_run(sandbox, script, monkeypatch):
    monkeypatch.setattr(container, "LOG_LIMIT", 4 << 20)
    failure = sandbox.failure(sandbox.shell(script), output_mb=4, tmp_mb=4, shm_mb=4)
    assert failure.reason == Reason.OUTPUT
    assert len(failure.log) < 3 * container.LOG_KEPT


@pytest.mark.parametrize(
    ("before", "limits", "reason"),
    [
        ("hog = b'x' * (1 << 30)", {"memory_mb": 128}, Reason.MEMORY),
        ("while os.fork(): pass\ntime.sleep(99)", {"processes": 16}, Reason.PROCESSES),
        ("while True: pass", {"seconds": 1}, Reason.TIME),
        (
            "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(99)",
            {"seconds": 1},
            Reason.TIME,
        ),
        ("os.closerange(0, 99); time.sleep(99)", {"seconds": 2}, Reason.TIME),
        ("while True: os.write(3, bytes(1 << 16))", {}, Reason.ANSWERS),
    ],
    ids=["memory", "forks", "spins", "ignores SIGTERM", "closes its output", "floods its answers"],
)
def test_a_bundle_that_takes_too_much_is_stopped_and_the_next_runs(sandbox, before, limits, reason):
    started = time.monotonic()
    assert sandbox.failure(sandbox.bundle(before=before), **limits).reason == reason
    assert time.monotonic() - started < 60
    assert sandbox.is_perfect(sandbox.bundle(tiny.PERFECT["grading"]))


def test_an_image_that_never_ends_is_stopped(sandbox):
    script = ANSWER_ZERO + "trap '' TERM; sleep 999"
    assert sandbox.failure(sandbox.shell(script), seconds=1).reason == Reason.TIME


def test_a_returned_mask_of_gigabytes_is_not_inflated(sandbox):
    before = """
        import base64, json, zlib
        deflate = zlib.compressobj(9)
        block = deflate.compress(bytes(1 << 20)) + deflate.flush(zlib.Z_FULL_FLUSH)
        again = deflate.compress(bytes(1 << 20)) + deflate.flush(zlib.Z_FULL_FLUSH)
        data = base64.b64encode(block + again * 4095).decode()
        line = json.dumps({"dtype": "uint8", "shape": [65536, 65536], "data": data})
        os.fdopen(3, "w", closefd=False).write(line + "\\n")
        time.sleep(99)
    """
    failure = sandbox.failure(sandbox.bundle(before=before), "lesions")
    assert (failure.reason, "far too large" in failure.detail) == (Reason.ANSWERS, True)


def test_a_written_mask_of_gigabytes_is_refused_by_its_header(sandbox):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60000, 60000, 8, 0, 0, 0, 0))
    bomb = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(60001 * 100)))
    script = """
        for lesion in Spot Crack; do mkdir -p /output/masks/$lesion
        for f in /input/images/*; do cp /bomb /output/masks/$lesion/${f##*/}; done; done
    """
    failure = sandbox.failure(sandbox.shell(script, [tar({"bomb": bomb})]), "lesions")
    assert (failure.reason, "pixels" in failure.detail) == (Reason.ANSWERS, True)
