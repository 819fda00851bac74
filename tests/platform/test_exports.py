import hashlib
import json
import os
import tracemalloc
import zipfile

import pytest
from django.apps import apps
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.accounts.models import User
from snellen_platform.api import tokens
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.models import Challenge
from snellen_platform.demo.readers import add_simulated_readers
from snellen_platform.ensembles import building, choosing
from snellen_platform.exports import tables
from snellen_platform.exports.archive import MANIFEST
from snellen_platform.exports.loading import import_export
from snellen_platform.exports.writing import write_export
from snellen_platform.leaderboards.models import Standing
from snellen_platform.organising import corrections, entrants
from snellen_platform.submissions import running
from snellen_platform.submissions.models import Submission
from snellen_platform.teams.invitations import invite
from snellen_platform.work import blobs

from tests import tiny
from tests.platform.site import environment, snellen


@pytest.fixture
def played(world):
    world.submit_grades(world.member, wrong=2)
    world.submit_grades(world.rival, wrong=5)
    return world


def export(world):
    write_export(world.challenge, path := world.path("tiny.zip"))
    return path


def boards(challenge):
    rows = Standing.objects.filter(round__task__challenge=challenge).order_by("round", "position")
    told = ("name", "kind", "team__name", "submitted_at", "score__metrics", "score__truth__digest")
    return list(rows.values_list("rank", "first", *(f"entry__{name}" for name in told)))


def counts(challenge):
    return {model: tables.rows(model, challenge).count() for model in tables.carried()}


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(files)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def with_row(label, **values):
    """Edits a table's first row, and mends the hash as a forger would."""

    def change(files):
        first, *rest = files[name := f"rows/{label}.jsonl"].splitlines()
        key, old = json.loads(first)
        files[name] = b"\n".join([json.dumps([key, old | values]).encode(), *rest])
        manifest = json.loads(files[MANIFEST])
        manifest["tables"][label] = hashlib.sha256(files[name]).hexdigest()
        files[MANIFEST] = json.dumps(manifest)

    return change


def a_blob(files):
    return next(name for name in files if name.startswith("blobs/"))


def test_a_copy_has_the_same_rows_and_leaderboards_and_goes_on_working(played):
    organiser = played.viewer(played.organiser)
    building.build(organiser, played.round(), choosing.choose(played.round(), "top", top=2), "vote")
    add_simulated_readers(organiser, played.round())
    entrants.grant_try(organiser, played.viewer(played.rival).team, played.round())
    fix = {"image": "validation_000", "value": "1", "note": "Why"}
    corrections.correct_case(organiser, played.round().dataset, **fix)
    played.work()
    copy = import_export(export(played), slug="copy")
    assert len(boards(copy)) == 8
    assert boards(copy) == boards(played.challenge)
    assert counts(copy) == counts(played.challenge)
    root = viewer_of(User.objects.create_superuser("root"), "copy")
    corrections.correct_case(
        root, root.round("grading", "validation").dataset, **fix | {"value": "2"}
    )
    played.work()
    assert boards(copy) != boards(played.challenge)


def test_every_model_is_either_carried_or_meant_to_stay():
    ours = [model for model in apps.get_models() if model.__module__.startswith("snellen")]
    assert [m for m in ours if tables.travels(m) and m not in tables.carried()] == []


def test_no_secret_and_nothing_of_another_challenge_is_in_the_file(played):
    played.member.set_password("fovea-and-macula")
    played.member.save()
    played.submit(played.member, tiny.bundle(played.path("m.zip"), "0"))
    import_export(export(played), slug="elsewhere")
    secrets = [
        played.member.password,
        played.member.email,
        tokens.issue(played.member, "laptop")[0].digest,
        invite(played.viewer(played.organiser), role="organiser").token,
        played.round().dataset.truth.images.secret,
        str(running.claim(has_gpu=False).row.lease),
        "elsewhere",
        "member-2",
        "stranger",
    ]
    with zipfile.ZipFile(export(played)) as archive:
        rows = b"".join(archive.read(n) for n in archive.namelist() if n.startswith("rows/"))
    assert b'"member"' in rows
    assert [secret for secret in secrets if secret.encode() in rows] == []


def test_roles_go_to_new_locked_accounts_and_never_to_namesakes(played):
    copy = import_export(export(played), slug="copy")
    assert viewer_of(played.organiser, "copy").role is None
    stand_in = copy.memberships.get(role="organiser").user
    assert (stand_in.username, stand_in.has_usable_password()) == ("organiser-2", False)


def test_a_run_that_was_under_way_finishes_in_the_copy(world, engine):
    world.submit(world.member, tiny.bundle(world.path("m.zip"), tiny.PERFECT["grading"]))
    running.claim(has_gpu=False)
    copy = import_export(export(world), slug="copy")
    world.work(engine)
    assert [row[-2]["score"]["value"] for row in boards(copy)] == [1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files: files.update({a_blob(files): b"other"}), "another hash"),
        (lambda files: files.pop(a_blob(files)), "lacks blobs/"),
        (lambda files: files.update({"rows/challenges.team.jsonl": b""}), "match its hash"),
        (lambda files: files.update({MANIFEST: '{"format": 2}'}), "another format"),
        (lambda files: files.update({MANIFEST: "["}), "damaged"),
        (with_row("accounts.user", is_superuser=True), "is_superuser"),
        (with_row("challenges.team", challenge="999"), "does not hold"),
        (with_row("challenges.team", state="winner"), "not a valid choice"),
        (with_row("challenges.team", name="theirs"), "damaged"),
        (with_row("challenges.task", rules_json={"kind": "magic"}), "magic"),
        (with_row("challenges.task", slug="../x"), "slug"),
        (with_row("challenges.truthversion", digest="0" * 64), "match its hash"),
        (with_row("submissions.submission", file="../../secret-key"), "lacks blobs/"),
        (with_row("leaderboards.score", metrics=[]), "damaged"),
        (with_row("leaderboards.entry", score=None), "no score"),
    ],
)
def test_a_damaged_or_forged_export_leaves_no_row_behind(played, change, message):
    with pytest.raises(InputError, match=message):
        import_export(rewritten(export(played), change), slug="copy")
    assert (Challenge.objects.count(), User.objects.count()) == (1, 4)


def test_a_large_model_passes_through_in_constant_memory(played, settings):
    # boto3 holds ten parts of 8 MB while it uploads.
    size, allowed = (250, 120) if settings.SNELLEN_BUCKET else (100, 20)
    big = blobs.put_written(lambda path: path.write_bytes(os.urandom(1 << 20) * size))
    Submission.objects.update(file=big)
    tracemalloc.start()
    try:
        import_export(export(played), slug="copy")
        assert tracemalloc.get_traced_memory()[1] < allowed << 20
    finally:
        tracemalloc.stop()


def test_the_browser_exports_and_imports(played):
    client = played.client(User.objects.create_superuser("root"))
    client.post(reverse("export", args=["tiny"]))
    played.work()
    download = reverse("export-download", args=["tiny"])
    assert played.client(played.member).get(download).status_code == 404
    (path := played.path("tiny.zip")).write_bytes(client.get(download).getvalue())
    waiting = client.post(reverse("create"), {"archive": path.open("rb")})
    played.work()
    again = client.get(waiting.url, follow=True)
    assert "already a challenge called tiny" in again.text
    client.post(again.request["PATH_INFO"], {"slug": "copy"})
    played.work()
    assert boards(Challenge.objects.get(slug="copy")) == boards(played.challenge)


def test_the_commands_export_and_import(transactional_db, played):
    path, env = played.path("out.zip"), environment()
    assert snellen("export", "tiny", "--out", path, env=env).returncode == 0
    assert path.stat().st_mode & 0o077 == 0
    assert "exists already" in snellen("export", "tiny", "--out", path, env=env).stderr
    assert snellen("import", path, "--slug", "copy", env=env).returncode == 0
    assert boards(Challenge.objects.get(slug="copy")) == boards(played.challenge)
