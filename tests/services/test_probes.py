import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.platform.site import until

TOKEN = {"Authorization": "Bearer sesame"}


def samples(text):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_health_answers_a_load_balancer_by_any_name_and_without_https(db, client, settings):
    settings.SECURE_SSL_REDIRECT = True
    response = client.get("/health", headers={"Host": "balancer.example"})
    assert (response.status_code, response.content) == (200, b"ok\n")


def test_metrics_are_off_until_there_is_a_token_and_then_need_it(db, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.SNELLEN_METRICS_TOKEN = "sesame"
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer barley"}).status_code == 401
    assert client.get("/metrics", headers=TOKEN).status_code == 200


def test_metrics_count_runs_and_name_no_one(world, client, settings):
    settings.SNELLEN_METRICS_TOKEN = "sesame"
    world.submit_grades(world.member)
    (broken := world.path("p.csv")).write_text("image,prediction\nnone,1\n")
    world.submit(world.rival, broken)
    world.work()
    text = client.get("/metrics", headers=TOKEN).text
    found = samples(text)
    states = [found["snellen_runs", state] for state in ("finished", "failed", "waiting")]
    assert states == [1, 1, 0]
    assert found["snellen_failed_runs", "answers"] == 1
    assert not [word for word in ("tiny", "Ours", "Theirs", "member", "grading") if word in text]


def test_probes_tell_of_a_lost_broker_and_database(machine, own_postgres, own_redis):
    services = own_postgres.environment() | own_redis.environment()
    url = machine("site", **services, SNELLEN_METRICS_TOKEN="sesame").serve("--web-only").url

    def up():
        found = samples(requests.get(f"{url}/metrics", headers=TOKEN).text)
        return [found["snellen_up", name] for name in ("database", "broker", "storage")]

    assert up() == [1, 1, 1]
    own_redis.crash()
    assert up() == [1, 0, 1]
    assert requests.get(f"{url}/health").ok
    own_postgres.crash()
    assert up() == [0, 0, 1]
    health = requests.get(f"{url}/health")
    assert (health.status_code, health.text) == (503, "unavailable\n")
    own_postgres.start()
    until(lambda: requests.get(f"{url}/health").ok)
