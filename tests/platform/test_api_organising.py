import io
import shutil
import zipfile
from pathlib import Path

from snellen_platform.accounts.models import User
from snellen_platform.challenges.models import Team

from tests import tiny
from tests.platform.calls import CHALLENGE, ROUND, caller, refusal, send, submit, upload

DATASET = f"{CHALLENGE}/tasks/grading/datasets/validation"
PHASE = f"{CHALLENGE}/phases/validation"


def finished(world, client, reply):
    assert reply.status_code == 202, reply.json()
    world.work()
    return client.get(f"/api/chores/{reply.json()['id']}").json()


def uploaded(client, path):
    return upload(client, path, "/api/uploads")


def board(client, round=ROUND):
    return [
        (row["team"], row["metrics"]) for row in client.get(f"{round}/leaderboard").json()["items"]
    ]


def test_a_team_is_founded_approved_joined_and_disqualified(world):
    organiser, founder = caller(world.organiser), caller(world.stranger)
    send(organiser, "patch", CHALLENGE, approve_teams=True, terms="Cite us.")
    assert refusal(send(founder, "post", f"{CHALLENGE}/teams", name="New")) == (422, "refused")
    team = send(founder, "post", f"{CHALLENGE}/teams", name="New", accepts_terms=True).json()
    at = f"{CHALLENGE}/teams/{team['id']}"
    assert team["state"] == "waiting"
    assert organiser.post(f"{at}/approve").json()["state"] == "approved"
    token = send(founder, "post", f"{CHALLENGE}/invitations").json()["token"]
    friend = caller(User.objects.create_user("friend"))
    joined = send(friend, "post", f"/api/invitations/{token}", accepts_terms=True).json()
    assert joined["team"]["name"] == "New"
    members = friend.get(f"{CHALLENGE}/members").json()["items"]
    assert [member["username"] for member in members] == ["stranger", "friend"]
    send(organiser, "post", f"{at}/disqualify", reason="Two accounts")
    reply = submit(friend, tiny.grades_file(world.path("p.csv")))
    assert "Two accounts" in reply.json()["message"]
    assert organiser.post(f"{at}/reinstate").json()["state"] == "approved"
    assert organiser.delete(f"{CHALLENGE}/members/{members[0]['id']}").status_code == 204
    assert friend.post(f"{CHALLENGE}/leave").status_code == 204
    assert not Team.objects.filter(name="New").exists()
    acts = organiser.get(f"{CHALLENGE}/audit").json()["items"]
    assert "Disqualified the team New: Two accounts" in [act["text"] for act in acts]


def test_a_member_invites_only_members_to_their_own_team(world):
    member, at = caller(world.member), f"{CHALLENGE}/invitations"
    theirs = world.viewer(world.rival).team.pk
    assert send(member, "post", at, role="organiser").status_code == 404
    assert send(member, "post", at, team=theirs).status_code == 404
    made = send(member, "post", at).json()
    assert caller(world.rival).get(at).json()["items"] == []
    assert member.delete(f"{at}/{made['id']}").status_code == 204
    assert member.get(at).json()["items"] == []


def test_a_change_leaves_alone_what_it_does_not_name(world):
    organiser, task = caller(world.organiser), f"{CHALLENGE}/tasks/grading"
    phase = send(organiser, "patch", PHASE, total_limit=1, daily_failure_limit=None).json()
    limits = [phase[f"{name}_limit"] for name in ("daily", "total", "daily_failure")]
    assert limits == [5, 1, None]
    send(organiser, "patch", task, limits={"memory_mb": 512})
    limits = send(organiser, "patch", task, limits={"cpus": 1}).json()["tasks"][0]["limits"]
    assert (limits["memory_mb"], limits["cpus"]) == (512, 1)
    changed = send(organiser, "patch", CHALLENGE, credit="Drawn").json()
    assert (changed["title"], changed["approve_teams"]) == (world.challenge.title, False)
    assert refusal(send(organiser, "patch", PHASE, closes="2030-01-01T00:00")) == (400, "invalid")
    send(organiser, "patch", PHASE, closes="2030-01-01T00:00Z")
    assert refusal(send(organiser, "patch", PHASE, opens="2031-01-01T00:00Z")) == (422, "refused")


def test_pages_and_phases_come_and_go(world):
    organiser = caller(world.organiser)
    send(organiser, "post", f"{CHALLENGE}/pages", title="Rules", text="Few.")
    send(organiser, "put", f"{CHALLENGE}/pages/rules", title="Rules", text="Many.")
    send(organiser, "post", f"{CHALLENGE}/phases", slug="later", role="post", dataset="test")
    found = caller().get(CHALLENGE).json()
    assert (found["pages"][0]["text"], found["phases"][2]["daily_limit"]) == ("Many.", 5)
    organiser.delete(f"{CHALLENGE}/pages/rules")
    organiser.delete(f"{CHALLENGE}/phases/later")
    found = caller().get(CHALLENGE).json()
    assert (found["pages"], len(found["phases"])) == ([], 2)


def test_an_extra_try_is_granted_the_phase_closed_and_the_results_published(world):
    organiser, member = caller(world.organiser), caller(world.member)
    world.challenge.phases.update(total_limit=1)
    world.submit_grades(world.member)
    at = f"{CHALLENGE}/teams/{world.viewer(world.member).team.pk}/extra-tries"
    send(organiser, "post", at, task="grading", phase="validation")
    waiting = submit(member, tiny.bundle(world.path("m.zip"), "0")).json()
    [place] = organiser.get(f"{CHALLENGE}/queue").json()["places"]
    assert (place["submission"], place["position"]) == (waiting["id"], 1)
    member.post(f"{CHALLENGE}/submissions/{waiting['id']}/cancel")
    assert refusal(organiser.post(f"{CHALLENGE}/phases/test/publish")) == (422, "refused")
    assert organiser.post(f"{PHASE}/close").json()["closes"]
    world.pass_deadline()
    assert not organiser.post(f"{CHALLENGE}/phases/test/publish").json()["embargoed"]


def test_corrections_score_again_and_show_the_ranks_that_moved(world):
    organiser = caller(world.organiser)
    world.submit_grades(world.member)
    world.submit_grades(world.rival, wrong=1)
    case = {"image": "validation_000", "value": "1", "note": "Regraded"}
    finished(world, organiser, send(organiser, "post", f"{DATASET}/corrected-case", **case))
    moved = organiser.get(f"{DATASET}/versions/2").json()
    assert [case["image"] for case in moved["changed_cases"]] == ["validation_000"]
    assert {m["team"]: m["rank_after"] for m in moved["moves"]} == {"Ours": 2, "Theirs": 1}
    truth = {"truth": uploaded(organiser, tiny.grades_file(world.path("t.csv"))), "note": "Back"}
    finished(world, organiser, send(organiser, "post", f"{DATASET}/corrected-truth", **truth))
    assert [team for team, _ in board(organiser)] == ["Ours", "Theirs"]
    assert len(organiser.get(DATASET).json()["versions"]) == 3


def test_an_administrator_creates_a_challenge_and_fills_a_dataset(world):
    boss = caller(User.objects.create_superuser("boss"))
    made = send(boss, "post", "/api/challenges", slug="mmac", title="MMAC").json()
    at = f"/api/challenges/mmac/tasks/{made['tasks'][0]['slug']}/datasets/train"
    images = Path(shutil.make_archive(world.path("images"), "zip", world.folder / "train"))
    files = {"images": uploaded(boss, images), "truth": uploaded(boss, world.folder / "train.csv")}
    finished(world, boss, send(boss, "post", at, **files, target_column="none"))
    assert boss.get(at).json()["delivery"]["problems"]
    finished(world, boss, send(boss, "post", at, target_column="grade"))
    assert [version["count"] for version in boss.get(at).json()["versions"]] == [10]


def test_an_export_is_imported_with_the_same_leaderboard(world):
    organiser, boss = caller(world.organiser), caller(User.objects.create_superuser("boss"))
    world.submit_grades(world.member, wrong=2)
    finished(world, organiser, organiser.post(f"{CHALLENGE}/export"))
    (path := world.path("export.zip")).write_bytes(organiser.get(f"{CHALLENGE}/export").getvalue())
    reply = send(boss, "post", "/api/imports", archive=uploaded(boss, path), slug="copy")
    assert finished(world, boss, reply)["state"] == "done"
    assert board(boss, ROUND.replace("tiny", "copy")) == board(boss) != []


def test_a_refused_import_lists_its_problems(world):
    boss, empty = caller(User.objects.create_superuser("boss")), io.BytesIO()
    with zipfile.ZipFile(empty, "w") as archive:
        archive.writestr("notes.txt", "")
    (path := world.path("notes.zip")).write_bytes(empty.getvalue())
    finished(world, boss, send(boss, "post", "/api/imports", archive=uploaded(boss, path)))
    [refused] = boss.get("/api/imports").json()
    assert "challenge.yaml" in refused["problems"][0]


def test_an_ensemble_is_built_reported_and_removed(world):
    organiser, at = caller(world.organiser), f"{ROUND}/ensembles"
    entries = [world.submit_grades(user).run.entry_id for user in (world.member, world.rival)]
    assert refusal(send(organiser, "post", at, method="or", entries=entries)) == (422, "refused")
    finished(world, organiser, send(organiser, "post", at, method="vote", entries=entries))
    [built] = organiser.get(at).json()
    assert [member["entry_id"] for member in built["members"]] == entries
    assert len(board(organiser)) == 3
    assert organiser.delete(f"{at}/{built['entry_id']}").status_code == 204
    assert len(board(organiser)) == 2
    finished(world, organiser, organiser.post(f"{ROUND}/report"))
    assert zipfile.is_zipfile(io.BytesIO(organiser.get(f"{ROUND}/report").getvalue()))


def test_a_search_is_started_watched_and_stopped(world, engine):
    organiser, at = (
        caller(world.organiser),
        f"{CHALLENGE}/tasks/grading/phases/test/ensemble-search",
    )
    assert refusal(send(organiser, "post", at)) == (422, "refused")
    for user in (world.member, world.rival):
        world.submit(user, tiny.bundle(world.path("m.zip"), tiny.PERFECT["grading"]))
    world.work(engine)
    assert send(organiser, "post", at, method="vote").status_code == 202
    assert organiser.get(at).json() == {"method": "vote", "waiting": False, "problem": ""}
    organiser.delete(at)
    assert organiser.get(at).json() is None
