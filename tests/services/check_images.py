"""scripts/check-images runs this. The regular tests do not collect it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import requests

from snellen_platform.operations.runtime import MODULES

from tests.platform.site import until
from tests.services.servers import free_ports
from tests.services.test_restarts import SCORED_ONCE

ROOT = Path(__file__).parents[2]
COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
BASE, SERVER = "snellen-check-base", "snellen-check-server"
RUNTIME = os.environ.get("RUNTIME_IMAGE", "snellen-check-runtime")
TORCH = os.environ.get("TORCH", "none")

# With no registry, the tests' own PostgreSQL and Redis stand in for those two images. They
# listen on the host's loopback, so the containers share its network.
STAND_INS = """
x-changes: &changes
  image: {server}
  network_mode: host
  environment:
    DATABASE_URL: {DATABASE_URL}
    REDIS_URL: {REDIS_URL}
    SNELLEN_RUNTIME_IMAGE: {runtime}
    SNELLEN_UPLOAD_GB: "1"
services:
  web:
    <<: *changes
    command: [serve, --web-only, --port={port}]
    ports: !reset []
    healthcheck: {{disable: true}}
    volumes: ["{tests}:/opt/snellen/tests:ro"]
  scoring: {{<<: *changes, hostname: scoring}}
  chores: {{<<: *changes, hostname: chores}}
  worker: {{<<: *changes, hostname: worker}}
"""


def run(*command, check=True):
    environment = {name: value for name, value in os.environ.items() if name != "SNELLEN_HOME"}
    ended = subprocess.run(
        list(map(str, command)),
        cwd=ROOT,
        env=environment | {"DOCKER_BUILDKIT": "0"},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0 or not check, ended.stdout[-3000:] + ended.stderr[-3000:]
    return ended


@pytest.fixture(scope="module")
def images(engine):
    if not engine.api.images(BASE):
        run("scripts/base-image", BASE)
    build = ["docker", "build", "--network=host", f"--build-arg=BASE={BASE}", ROOT]
    run(*build, "--file=docker/server.Dockerfile", f"--tag={SERVER}")
    if "RUNTIME_IMAGE" not in os.environ:
        options = [f"--tag={RUNTIME}", f"--build-arg=TORCH={TORCH}"]
        run(*build, "--file=docker/runtime.Dockerfile", *options)


@pytest.fixture
def compose(tmp_path):
    """On a copy of the file, so that no one's own docker/.env is read."""
    shutil.copy(ROOT / "docker" / "compose.yaml", tmp_path)
    made = run("docker/configure", "https://eyes.example.org", tmp_path / "home")
    (tmp_path / ".env").write_text(made.stdout)
    command = [*COMPOSE, "--project-directory", tmp_path, "--project-name=snellen-check"]
    return lambda *arguments, **options: run(*command, *arguments, **options)


def test_the_compose_file_is_valid_and_keeps_the_engine_from_the_site(compose):
    services = json.loads(compose("--profile=gpu", "config", "--format=json").stdout)["services"]
    runners = {name for name, each in services.items() if "docker.sock" in str(each.get("volumes"))}
    assert runners == {"worker", "gpu-worker"}
    ports = [port["host_ip"] for service in services.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1"]


@pytest.mark.parametrize("name", ["POSTGRES_PASSWORD", "REDIS_PASSWORD", "SNELLEN_SECRET_KEY"])
def test_no_secret_has_a_default(compose, tmp_path, name):
    (tmp_path / ".env").write_text(re.sub(f"{name}=.*", "", (tmp_path / ".env").read_text()))
    ended = compose("config", check=False)
    assert ended.returncode
    assert name in ended.stderr


def test_a_worker_in_the_server_image_scores_models_in_the_runtime_image(
    images, compose, own_postgres, own_redis, tmp_path
):
    (port,), home = free_ports(1), tmp_path / "home"
    services = own_postgres.environment() | own_redis.environment()
    (tmp_path / "compose.override.yaml").write_text(
        STAND_INS.format(
            server=SERVER, runtime=RUNTIME, port=port, tests=ROOT / "tests", **services
        )
    )
    home.mkdir()
    as_root = ["docker", "run", "--rm", "--user=0", "--network=none", f"--volume={home}:/home"]
    run(*as_root, "--entrypoint=chown", SERVER, "10001:10001", "/home")

    def do(*scene):
        module = ["python3", "-m", "tests.services.scenes"]
        return json.loads(compose("exec", "-T", "web", *module, *scene).stdout)

    try:
        compose("up", "--detach", "--no-deps", "--no-build", "web", "scoring", "chores", "worker")
        until(lambda: "Snellen is at" in compose("logs", "web").stdout, 180)
        proxied = {"Host": "eyes.example.org", "X-Forwarded-Proto": "https"}
        for path in ("/", "/static/snellen/site.css", "/health"):
            assert requests.get(f"http://127.0.0.1:{port}{path}", headers=proxied).ok
        do("begin")
        do("submit_bundle", "bundle", "cv2", "PIL", *(MODULES if TORCH != "none" else ()))
        do("submit_image", "image")
        until(lambda: all(run["state"] in ("finished", "failed") for run in do("outcomes")), 300)
        assert do("outcomes") == [SCORED_ONCE] * 2
        assert do("runtimes")[0].startswith(RUNTIME)
        print(compose("exec", "-T", "worker", "snellen", "doctor").stdout)

        # The same folder at another path, which the engine would not find.
        astray = ["--env=SNELLEN_HOME=/srv/snellen", f"--volume={home}:/srv/snellen"]
        said = compose("run", "--rm", "--no-deps", *astray, "worker", "doctor", check=False)
        assert "mount SNELLEN_HOME at the same path" in said.stdout
    finally:
        print(compose("logs").stdout)
        compose("down", "--timeout=20")
        run(*as_root, "--entrypoint=chown", SERVER, "-R", os.getuid(), "/home")
