import re

import pytest

from snellen_evaluator.errors import InputError
from snellen_platform.operations import runtime

from tests.platform.site import until
from tests.services.servers import free_ports


def findings(ended):
    assert not ended.stderr
    lines = (re.match(r"(\w+) +(secret key|\w+) +(.*)", line) for line in ended.stdout.splitlines())
    return {line[2]: (line[1], line[3]) for line in lines}


def test_a_running_site_passes(machine, engine, postgres, redis, s3):
    services = postgres.environment() | redis.environment() | s3.environment()
    site = machine("site", **services, SNELLEN_UPLOAD_GB="0.1")
    site.serve()
    # Its workers report a moment after the site answers.
    until(lambda: site.snellen("doctor", "--web-only").returncode == 0)
    found = findings(site.snellen("doctor"))
    notice = runtime.packages_notice()
    assert found.pop("runtime") == ("warning", notice) or not notice
    assert {verdict for verdict, _ in found.values()} == {"ok"}
    assert found["database"][1].startswith("PostgreSQL")
    assert found["storage"][1] == f"s3://{services['SNELLEN_BUCKET']}"


def test_each_fault_comes_with_its_fix_and_hides_no_other(machine, s3):
    (port,) = free_ports(1)
    site = machine(
        "site",
        **s3.environment() | {"SNELLEN_BUCKET": "no-such-bucket"},
        DATABASE_URL=f"postgresql://snellen:sesame@127.0.0.1:{port}/snellen",
        REDIS_URL=f"redis://:sesame@127.0.0.1:{port}",
        DOCKER_HOST="unix:///nowhere/docker.sock",
        SNELLEN_DEBUG="true",
        SNELLEN_UPLOAD_GB="1e9",
    )
    ended = site.snellen("doctor")
    found = findings(ended)
    for subject, verdict, fix in [
        ("site", "warning", "Unset SNELLEN_DEBUG"),
        ("database", "failed", "correct DATABASE_URL"),
        ("storage", "failed", "Check SNELLEN_BUCKET"),
        ("broker", "failed", "correct REDIS_URL"),
        ("engine", "failed", "Start Docker"),
        ("disk", "warning", "Make room"),
    ]:
        assert found[subject][0] == verdict
        assert fix in found[subject][1]
    assert ended.returncode == 1
    assert "sesame" not in ended.stdout


def test_an_absent_runtime_image_fails(machine, engine):
    found = findings(machine("site", SNELLEN_RUNTIME_IMAGE="never-built").snellen("doctor"))
    assert found["runtime"][0] == "failed"
    assert "never-built" in found["runtime"][1]


def test_missing_packages_are_found_inside_a_container(engine, monkeypatch):
    monkeypatch.setattr(runtime, "MODULES", ("numpy", "never_installed"))
    assert runtime.missing_in(engine) == ["never_installed"]
    assert re.search(r"import never_installed,.*\[runtime\]", runtime.packages_notice())


def test_an_engine_without_gpus_names_the_toolkit(engine):
    if "nvidia" in engine.info["Runtimes"]:
        pytest.skip("This engine has GPUs.")
    with pytest.raises(InputError, match="Install the NVIDIA Container Toolkit"):
        runtime.run(engine, "", gpu="0")
