import hashlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from snellen_platform.submissions.models import Submission
from snellen_platform.uploads.models import Upload

from tests import tiny
from tests.platform.calls import CHALLENGE, ROUND, bearer, caller, refusal, submit, upload


def grades(world, wrong=0):
    return tiny.grades_file(world.path("p.csv"), wrong=wrong)


def test_a_file_sent_in_one_request_gets_a_score_that_names_its_sources(world):
    client, path = caller(world.member), grades(world)
    reply = submit(client, path, name="First")
    assert (reply.status_code, reply.json()["state"]) == (201, "scoring")
    world.work()
    found = client.get(f"{CHALLENGE}/submissions/{reply.json()['id']}").json()
    score, truth = found["runs"][0]["score"], world.round().dataset.truth
    assert (found["name"], found["state"], found["score"]) == ("First", "finished", 1)
    assert score["submission_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert (score["dataset_version"], score["dataset_sha256"]) == (1, truth.digest)
    assert score["seed"] == world.challenge.seed
    assert list(score["metrics"]) == ["score", "qwk", "f1", "sensitivity", "specificity"]


def test_the_same_file_again_gives_the_earlier_submission(world):
    client = caller(world.member)
    first = submit(client, grades(world)).json()
    again = client.post(f"{ROUND}/submissions", {"upload": upload(client, grades(world))})
    assert (again.status_code, again.json()["id"]) == (200, first["id"])
    assert not Upload.objects.exists()


def test_an_upload_outlasts_a_spent_quota_but_not_its_own_fault(world):
    client = caller(world.member)
    (rar := world.path("model.rar")).write_bytes(b"Rar!")
    reply = client.post(f"{ROUND}/submissions", {"upload": upload(client, rar)})
    assert refusal(reply) == (422, "bad_file")
    assert not Upload.objects.exists()
    key = upload(client, grades(world))
    world.challenge.phases.update(total_limit=1)
    world.submit_grades(world.member, wrong=1)
    assert refusal(client.post(f"{ROUND}/submissions", {"upload": key})) == (403, "quota_spent")
    world.challenge.phases.update(total_limit=2)
    assert client.post(f"{ROUND}/submissions", {"upload": key}).status_code == 201


def test_every_error_has_a_code_and_a_message(world):
    client, at = caller(world.member), f"{ROUND}/submissions"
    assert refusal(client.post(at, {"name": "No file"})) == (400, "invalid")
    assert refusal(client.post(at, "x", "multipart/form-data")) == (400, "invalid")
    assert refusal(client.post("/api/tokens", "{", "application/json")) == (400, "invalid")
    assert refusal(client.get(f"{CHALLENGE}/submissions?page=0")) == (400, "invalid")
    assert refusal(client.get(f"{CHALLENGE}/submissions/{10**30}")) == (404, "not_found")
    assert refusal(client.post("/api/nothing")) == (404, "not_found")
    assert refusal(client.put(at)) == (405, "wrong_method")


def test_a_team_lists_and_acts_on_its_own_submissions_alone(world):
    ours, theirs = world.submit_grades(world.member), world.submit_grades(world.rival)
    client, at = caller(world.member), f"{CHALLENGE}/submissions"
    assert [each["id"] for each in client.get(at).json()["items"]] == [ours.pk]
    assert client.get(f"{at}?task=lesions").json()["count"] == 0
    assert client.get(f"{at}/{ours.pk}").json()["twins"] == []
    assert caller(world.organiser).get(f"{at}/{ours.pk}").json()["twins"] == [theirs.pk]
    assert client.post(f"{at}/{theirs.pk}/withdraw").status_code == 404
    assert refusal(client.post(f"{at}/{ours.pk}/rerun")) == (422, "refused")
    assert client.post(f"{at}/{ours.pk}/withdraw").json()["withdrawn"]


def test_an_embargo_hides_a_teams_own_score(world):
    submission, client = world.submit_grades(world.member), caller(world.member)
    world.challenge.phases.update(embargoed=True)
    found = client.get(f"{CHALLENGE}/submissions/{submission.pk}").json()
    assert (found["score"], found["runs"][0]["score"]) == (None, None)
    assert client.get(f"{CHALLENGE}/submissions").json()["items"][0]["score"] is None


def test_a_challenge_says_where_and_how_often_one_may_submit(world):
    world.submit_grades(world.member)
    found = caller(world.member).get(CHALLENGE).json()
    validation, test = found["rounds"][:2]
    assert (validation["open"], validation["refusal"], validation["tries_left"]) == (True, "", 4)
    assert (test["open"], "takes no uploads" in test["refusal"]) == (False, True)
    files = [dataset["files"] for dataset in found["tasks"][0]["datasets"]]
    assert files == [["images.zip", "cases.csv", "truth.csv"], ["images.zip", "cases.csv"], []]


def test_twenty_simultaneous_submissions_against_a_quota_of_three_admit_three(world, serve):
    world.challenge.phases.update(total_limit=3)
    site, headers, start = serve("--workers=0"), bearer(world.member), threading.Barrier(20)
    table = grades(world).read_bytes()

    def post(number):
        start.wait()
        files = {"file": ("p.csv", table + b"\n" * number)}
        reply = requests.post(f"{site.url}{ROUND}/submissions", files=files, headers=headers)
        return reply.status_code, reply.json().get("code")

    with ThreadPoolExecutor(20) as pool:
        outcomes = Counter(pool.map(post, range(20)))
    assert outcomes == {(201, None): 3, (403, "quota_spent"): 17}
    assert Submission.objects.count() == 3
