"""Half a configuration fails at start, and says what to set."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import requests

from tests.platform.site import until
from tests.services.servers import free_ports


def refusal(ended):
    assert ended.returncode == 2, ended.stderr
    assert "Traceback" not in ended.stderr
    return ended.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SNELLEN_CACHE_GB", "20GB"),
        ("SNELLEN_LEASE_SECONDS", "0"),
        ("SNELLEN_LOG_FORMAT", "xml"),
        ("SNELLEN_SECRET_KEY", "secret"),
        ("SNELLEN_URL", "eyes.example.org"),
        ("DATABASE_URL", "mysql://127.0.0.1/snellen"),
        ("REDIS_URL", "127.0.0.1:6379"),
    ],
)
def test_a_bad_setting_is_named(machine, name, value):
    assert refusal(machine("site").snellen("serve", **{name: value})).startswith(f"Set {name} to")


def test_a_service_without_the_extra_says_what_to_install(machine):
    site = machine("site", SNELLEN_BUCKET="eyes")
    hidden = "import sys; sys.modules['storages'] = None; import snellen_platform.__main__"
    assert "pip install 'snellen[services]'" in refusal(site.python("-c", hidden, "serve"))


def test_an_absent_database_is_named_and_its_password_is_not(machine):
    url = f"postgresql://snellen:sesame@127.0.0.1:{free_ports(1)[0]}/snellen"
    said = refusal(machine("site", DATABASE_URL=url).snellen("worker"))
    assert "correct DATABASE_URL" in said
    assert "sesame" not in said


def test_a_bucket_that_refuses_is_named(machine, s3):
    site = machine("site", **s3.environment() | {"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "Check SNELLEN_BUCKET" in refusal(site.snellen("serve"))


def test_a_worker_that_would_not_share_the_files_does_not_start(machine, postgres):
    services = postgres.environment()
    machine("web", **services).do("outcomes")
    assert "needs the same SNELLEN_BUCKET" in refusal(machine("b", **services).snellen("worker"))


def test_a_new_database_does_not_take_over_stored_files(machine, postgres):
    site = machine("site")
    site.do("outcomes")
    assert "another database" in refusal(site.snellen("serve", **postgres.environment()))


def test_machines_migrate_at_once(machine, postgres, s3):
    services = postgres.environment() | s3.environment()
    machines = [machine(name, **services) for name in "abc"]
    assert list(ThreadPoolExecutor().map(lambda m: m.do("outcomes"), machines)) == [[]] * 3
    with psycopg.connect(services["DATABASE_URL"]) as database:
        applied = database.execute("SELECT app, name FROM django_migrations").fetchall()
    assert len(applied) == len(set(applied))


def test_those_who_join_a_site_need_its_broker_and_to_serve_its_key(machine, postgres, redis, s3):
    services, broker = postgres.environment() | s3.environment(), redis.environment()
    key = {"SNELLEN_SECRET_KEY": "k" * 64}
    first, second = machine("a", **services, **broker, **key), machine("b", **services)
    first.serve("--web-only")
    assert "Set REDIS_URL to the same" in refusal(second.snellen("worker"))
    assert "Set SNELLEN_SECRET_KEY to the same" in refusal(second.snellen("serve", **broker))
    second.env |= broker | key
    assert requests.get(second.serve("--web-only").url).ok


def test_by_default_debug_is_off_and_the_data_is_private(machine):
    site = machine("site", DOCKER_HOST="unix:///nowhere/docker.sock")
    site.home.mkdir(mode=0o755)
    served = site.serve()
    # At once: the address is printed only when it answers.
    missing = requests.get(f"{served.url}/no/such/page", timeout=5)
    assert missing.status_code == 404
    assert "URLconf" not in missing.text
    assert requests.get(served.url, headers={"Host": "elsewhere.example"}).status_code == 400
    assert requests.get(f"{served.url}/metrics").status_code == 404
    assert served.url.startswith("http://127.0.0.1:")
    assert site.home.stat().st_mode & 0o777 == 0o700
    assert "No model can run here yet. No Docker engine answers." in served.log.read_text()


def test_behind_https_the_deployment_check_is_clean(machine, monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE", raising=False)  # The browser tests set it.
    arguments = ("manage.py", "check", "--deploy", "--fail-level=WARNING")
    assert machine("plain").python(*arguments).returncode == 1
    ended = machine("site", SNELLEN_URL="https://eyes.example.org").python(*arguments)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "no issues (0 silenced)" in ended.stdout


def test_web_only_starts_no_worker_and_logs_can_be_json(machine):
    site = machine("site", SNELLEN_LOG_FORMAT="json")
    served = site.serve("--web-only")
    requests.get(served.url, headers={"Host": "elsewhere.example"})
    line = until(lambda: re.search(r"^\{.*\}$", served.log.read_text(), re.M))[0]
    logged = json.loads(line)
    assert (logged["level"], logged["logger"]) == ("ERROR", "django.security.DisallowedHost")
    assert logged["exception"].startswith("Traceback")
    said = site.snellen("doctor", "--web-only")
    assert said.returncode == 1
    assert all(f"--queue {queue}`" in said.stdout for queue in ("containers", "scoring", "chores"))
