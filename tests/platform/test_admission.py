from datetime import timedelta

import pytest
from django.utils import timezone

from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.challenges.models import Team
from snellen_platform.submissions import actions, lifecycle
from snellen_platform.submissions.admission import Repeated, quota
from snellen_platform.submissions.models import ExtraTry, Submission

from tests import tiny


def upload(world, user=None, **options):
    """A new bundle, which waits."""
    path = tiny.bundle(world.path("model.zip"), f"{Submission.objects.count()} % 3")
    return world.submit(user or world.member, path, **options)


def left(world):
    return quota(world.viewer(world.member).team, world.round()).left


def set_phase(world, **values):
    world.challenge.phases.filter(slug="validation").update(**values)


def test_the_daily_quota_is_per_team_and_task_and_frees_after_a_day(world):
    set_phase(world, daily_limit=2)
    first, _ = upload(world), upload(world)
    with pytest.raises(InputError, match=r"2 submissions in 24 hours\. Try again on"):
        upload(world)
    upload(world, world.rival)
    upload(world, task="refraction")
    Submission.objects.filter(pk=first.pk).update(created_at=timezone.now() - timedelta(hours=25))
    assert left(world) == 1


def test_the_total_quota_never_frees(world):
    set_phase(world, total_limit=1)
    actions.act(world.viewer(world.member), world.submit_grades(world.member), "withdraw")
    Submission.objects.update(created_at=timezone.now() - timedelta(days=9))
    with pytest.raises(InputError, match="allows a team 1 submission"):
        upload(world)


def test_failed_runs_have_a_cap_of_their_own_and_platform_faults_none(world):
    set_phase(world, daily_limit=1, daily_failure_limit=2)
    for reason in (Reason.CRASH, Reason.PLATFORM, Reason.PLATFORM, Reason.MEMORY):
        assert left(world) == 1
        lifecycle.fail(upload(world).run, reason)
    with pytest.raises(InputError, match="2 failed runs in 24 hours"):
        upload(world)


def test_cancelling_is_free_only_before_the_model_starts(world):
    waiting, started = upload(world), upload(world)
    lifecycle.move(started.run, ["waiting"], "running")
    for submission in (waiting, started):
        actions.act(world.viewer(world.member), submission, "cancel")
    assert [s.charge for s in Submission.objects.order_by("pk")] == ["free", "failure"]


def test_an_extra_try_is_spent_once_and_survives_a_platform_fault(world):
    set_phase(world, daily_limit=1)
    ExtraTry.objects.create(team=world.viewer(world.member).team, round=world.round())
    upload(world)
    lifecycle.fail(upload(world).run, Reason.PLATFORM)
    upload(world)
    with pytest.raises(InputError, match="in 24 hours"):
        upload(world)


def test_a_rerun_is_free_and_replaces_the_entry(world):
    submission = world.submit_grades(world.member)
    actions.act(world.viewer(world.organiser), submission, "rerun")
    world.work()
    submission.refresh_from_db()
    assert left(world) == 4
    assert [standing.entry for standing in world.round().standings.all()] == [submission.run.entry]
    assert submission.run.purpose == "rerun"


def test_the_same_file_again_is_recognised_and_from_another_team_flagged(world):
    path = tiny.bundle(world.path("model.zip"), "0")
    first = world.submit(world.member, path)
    with pytest.raises(Repeated) as raised:
        world.submit(world.member, path)
    assert (raised.value.earlier, left(world)) == (first, 4)
    world.submit(world.rival, path)
    flag = "Theirs submitted the same file"
    assert flag in world.client(world.organiser).get(first.get_absolute_url()).text
    assert "Theirs" not in world.client(world.member).get(first.get_absolute_url()).text


@pytest.mark.parametrize(
    ("values", "said"),
    [({"opens": timedelta(hours=1)}, "opens on"), ({"closes": timedelta(seconds=-1)}, "closed on")],
)
def test_a_phase_takes_uploads_only_between_its_dates(world, values, said):
    set_phase(world, **{key: timezone.now() + shift for key, shift in values.items()})
    with pytest.raises(InputError, match=said):
        upload(world)


@pytest.mark.parametrize(
    ("state", "said"), [("waiting", "approve"), ("disqualified", "disqualified")]
)
def test_only_an_approved_team_submits(world, state, said):
    Team.objects.update(state=state)
    with pytest.raises(InputError, match=said):
        upload(world)
    with pytest.raises(InputError, match="Join the challenge"):
        upload(world, world.stranger)


def test_the_test_set_takes_no_upload_until_its_results_are_out(make_world):
    world = make_world(
        "phases: {validation: {}, test: {role: test}, post: {role: post, dataset: test}}"
    )
    with pytest.raises(InputError, match="takes no uploads"):
        upload(world, phase="test")
    world.pass_deadline()
    with pytest.raises(InputError, match="once the test results are published"):
        upload(world, phase="post")
    world.challenge.phases.update(embargoed=False)
    assert upload(world, phase="post").run.state == "waiting"


def test_hidden_images_take_no_prediction_file(hidden_world):
    with pytest.raises(InputError, match="takes a model and no prediction file"):
        hidden_world.submit(
            hidden_world.member, tiny.grades_file(hidden_world.path("p.csv"), "test")
        )


def test_a_file_over_the_limit_is_refused(world, settings):
    settings.SNELLEN_UPLOAD_BYTES = 100
    with pytest.raises(InputError, match="The limit is 100"):
        upload(world)
