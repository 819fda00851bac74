import gzip
import hashlib
import io
import json
import lzma
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace

import pytest
import zstandard

from snellen_evaluator.sandbox import image_archive
from snellen_evaluator.sandbox.image_store import is_kept
from snellen_evaluator.sandbox.reasons import Reason, Refused
from snellen_evaluator.sandbox.runtime import HOST_IMAGE
from snellen_platform.demo.packing import tar

from tests import tiny
from tests.conftest import missing
from tests.sandbox.conftest import ANSWER_ZERO

COMPRESS = {
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstandard.compress,
}


def files_of(path):
    with tarfile.open(path) as archive:
        return {m.name: archive.extractfile(m).read() for m in archive if m.isreg()}


def edited(path, name, change):
    files = files_of(path)
    change(document := json.loads(files[name]))
    path.write_bytes(tar(files | {name: json.dumps(document).encode()}))
    return path


def as_oci(path, *flags):
    if not shutil.which("skopeo"):
        missing("There is no skopeo. scripts/test installs it.")
    target = path.with_suffix(".oci")
    command = ["skopeo", "--insecure-policy", "copy", "-q", *flags]
    subprocess.run([*command, f"docker-archive:{path}", f"oci-archive:{target}"], check=True)
    return target


def runs(sandbox, path):
    return sandbox.run(path).answers.labels.tolist() == [0] * tiny.CASES["test"]


@pytest.mark.parametrize("task", tiny.PERFECT)
def test_a_model_that_reads_the_pixels_is_perfect(sandbox, tmp_path, task):
    assert sandbox.is_perfect(tiny.image(tmp_path / "image.tar", tiny.PERFECT[task]), task)


def test_cases_json_says_what_the_contract_does(sandbox):
    job = sandbox.job()
    cases = json.loads(
        sandbox.run(sandbox.shell("cat /input/cases.json" + ANSWER_ZERO), job=job).log
    )
    alias = job.photos.aliases["test_004"]
    assert [case["id"] for case in cases] == sorted(job.photos.aliases.values())
    assert {
        "id": alias,
        "image": f"/input/images/{alias}.png",
        "patient": {"age": 42.0, "sex": None},
        "lesion": None,
    } in cases


def test_what_the_engine_saves_runs(sandbox, tmp_path):
    api, tag = sandbox.engine.api, f"{sandbox.engine.owner}:saved"
    source = edited(
        sandbox.shell(ANSWER_ZERO), "manifest.json", lambda m: m[0].update(RepoTags=[tag])
    )
    list(api.load_image(source.read_bytes()))
    (tmp_path / "saved.tar").write_bytes(b"".join(api.get_image(tag)))
    api.remove_image(tag)
    assert runs(sandbox, tmp_path / "saved.tar")


@pytest.mark.parametrize("compression", COMPRESS)
def test_a_compressed_archive_runs(sandbox, compression):
    path = sandbox.shell(ANSWER_ZERO)
    path.write_bytes(COMPRESS[compression](path.read_bytes()))
    assert runs(sandbox, path)


@pytest.mark.parametrize("layers", ["gzip", "zstd"])
def test_an_oci_archive_runs(sandbox, layers):
    assert runs(sandbox, as_oci(sandbox.shell(ANSWER_ZERO), f"--dest-compress-format={layers}"))


def test_the_layout_of_docker_25_runs(sandbox):
    """It is an OCI layout, with the old manifest beside the index."""
    path = as_oci(sandbox.shell(ANSWER_ZERO), "--dest-oci-accept-uncompressed-layers")
    files = files_of(path)

    def blob(descriptor):
        return "blobs/" + descriptor["digest"].replace(":", "/")

    manifest = json.loads(files[blob(json.loads(files["index.json"])["manifests"][0])])
    saved = [{"Config": blob(manifest["config"]), "Layers": list(map(blob, manifest["layers"]))}]
    path.write_bytes(tar(files | {"manifest.json": json.dumps(saved).encode()}))
    assert runs(sandbox, path)


def test_the_right_platform_is_taken_from_a_nested_index(sandbox):
    path = as_oci(sandbox.shell(ANSWER_ZERO))
    files = files_of(path)

    def add(document):
        data = json.dumps(document).encode()
        files[f"blobs/sha256/{hashlib.sha256(data).hexdigest()}"] = data
        return {"digest": f"sha256:{hashlib.sha256(data).hexdigest()}"}

    others = [
        add({"config": add({"os": system, "architecture": processor}), "layers": []})
        for system, processor in (("linux", "s390x"), ("unknown", "unknown"))
    ]
    listed = [*others, {"digest": "sha256:absent"}, *json.loads(files["index.json"])["manifests"]]
    files["index.json"] = json.dumps({"manifests": [add({"manifests": listed})]}).encode()
    path.write_bytes(tar(files))
    assert runs(sandbox, path)


def test_another_architecture_is_refused_with_advice(sandbox):
    path = edited(sandbox.shell("true"), "config.json", lambda c: c.update(architecture="s390x"))
    failure = sandbox.failure(path)
    assert isinstance(failure, Refused)
    assert failure.reason == Reason.ARCHITECTURE
    assert "linux/s390x. Build it with `docker build --platform linux/" in failure.detail


def test_an_archives_tags_replace_no_image(sandbox):
    sandbox.run(sandbox.bundle())
    api = sandbox.engine.api
    before = api.inspect_image(HOST_IMAGE)["Id"]
    tags = [HOST_IMAGE, "another-team:latest"]
    path = edited(sandbox.shell(ANSWER_ZERO), "manifest.json", lambda m: m[0].update(RepoTags=tags))
    assert runs(sandbox, path)
    assert api.inspect_image(HOST_IMAGE)["Id"] == before
    assert api.images("another-team") == []


def test_user_volume_and_healthcheck_gain_nothing(sandbox):
    script = """
        id -u; sleep 1; ls /tmp
        dd if=/dev/zero of=/data/big bs=1M count=9 2>/dev/null; stat -c %s /data/big
        touch /input/x /etc/x 2>&1 | grep -c Read-only
    """
    path = sandbox.shell(
        script + ANSWER_ZERO,
        User="root",
        Volumes={"/data": {}, "/input": {}, "/output/": {}, "/": {}},
        Healthcheck={"Test": ["CMD", "/bin/sh", "-c", "touch /tmp/checked"], "Interval": 10**8},
        Labels={"snellen.owner": "someone else"},
    )
    volumes = sandbox.engine.api.volumes()["Volumes"] or []
    assert sandbox.run(path, tmp_mb=2).log.split() == ["65534", str(2 << 20), "2"]
    anonymous = [v for v in sandbox.engine.api.volumes()["Volumes"] or [] if not v["Labels"]]
    assert all(volume in volumes for volume in anonymous)


def test_files_that_only_root_can_read_get_advice(sandbox):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        weights = tarfile.TarInfo("weights")
        weights.mode = 0o600
        layer.addfile(weights)
    failure = sandbox.failure(sandbox.shell("cat /weights", [buffer.getvalue()]))
    assert failure.reason == Reason.PERMISSION
    assert "chmod -R a+rX" in str(failure)


@pytest.mark.parametrize("command", [["/absent"], None])
def test_a_command_that_cannot_start_is_explained(sandbox, command):
    assert sandbox.failure(sandbox.shell("", Cmd=command)).reason == Reason.START


def spoiled(path, how):
    data, files = path.read_bytes(), files_of(path)
    return {
        "cut short": lambda: data[: len(data) // 2],
        "cut gzip": lambda: gzip.compress(data, 1)[:5000],
        "a tar of code": lambda: gzip.compress(tar({"model.py": b""})),
        "a gzipped table": lambda: gzip.compress(b"image,prediction"),
        "a changed layer": lambda: tar(
            # The engine does not read a layer whose hash it knows.
            files
            | {"config.json": re.sub(rb"sha256:\w{8}", b"sha256:00000000", files["config.json"])}
        ),
        "a layer on the host": lambda: tar(
            files | {"manifest.json": b'[{"Config": "config.json", "Layers": ["/etc/passwd"]}]'}
        ),
        "a bad manifest": lambda: tar(files | {"manifest.json": b"[" * 100_000}),
        "a bomb": lambda: gzip.compress(bytes(64 << 20), 9),
        "a bomb in a layer": lambda: tar(
            files | {"0/layer.tar": zstandard.compress(bytes(64 << 20))}
        ),
        "many files": lambda: tar({str(i): b"" for i in range(image_archive.MAX_ENTRIES + 1)}),
    }[how]()


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("cut short", "damaged"),
        ("cut gzip", "damaged"),
        ("a tar of code", "must be a zip"),
        ("a gzipped table", "not an image"),
        ("a changed layer", "Docker refused it"),
        ("a layer on the host", "lacks /etc/passwd"),
        ("a bad manifest", "damaged"),
        ("a bomb", "unpacks to too much"),
        ("a bomb in a layer", "unpacks to too much"),
        ("many files", "far more files"),
    ],
)
def test_a_bad_archive_is_refused_before_anything_runs(sandbox, monkeypatch, how, said):
    monkeypatch.setattr(image_archive, "allowance", lambda packed: 32 << 20)
    path = sandbox.shell(ANSWER_ZERO)
    path.write_bytes(spoiled(path, how))
    failure = sandbox.failure(path)
    assert isinstance(failure, Refused)
    assert failure.reason == Reason.ARCHIVE
    assert said in failure.detail


def test_an_image_is_loaded_once_while_the_cache_has_room(sandbox):
    path, engine = sandbox.shell(ANSWER_ZERO), sandbox.engine
    sandbox.run(path, job=replace(sandbox.job(), digest="a" * 64))
    path.write_bytes(gzip.compress(b"no longer needed"))
    sandbox.run(path, job=replace(sandbox.job(), digest="a" * 64))

    ((label, kind, _),) = engine.leftovers()
    assert (kind, is_kept(label, sandbox.cache)) == ("image", True)
    with sandbox.cache.folder("everything", sandbox.cache.max_bytes):
        assert not is_kept(label, sandbox.cache)
    engine.clear(engine.leftovers(), ())
