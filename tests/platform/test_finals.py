import pytest

from snellen_evaluator.errors import InputError
from snellen_platform.submissions import actions, finals
from snellen_platform.submissions.models import Run

from tests import tiny

FAIR = "min(int(image[0, 0, 0]), 1)"


def model(world, user, returns, name):
    return world.submit(user, tiny.bundle(world.path("m.zip"), returns), name=name)


def finalists():
    return [run.submission.name for run in Run.objects.filter(purpose="final")]


def test_the_best_runnable_entry_is_final_unless_the_team_picks(world, engine):
    model(world, world.member, "0", "poor")
    model(world, world.member, FAIR, "fair")
    world.submit_grades(world.member, name="a perfect file")
    picked = model(world, world.rival, "1", "picked")
    model(world, world.rival, tiny.PERFECT["grading"], "passed over")
    world.work(engine)
    actions.act(world.viewer(world.rival), picked, "final")
    world.pass_deadline()
    finals.freeze_due()
    assert finalists() == ["fair", "picked"]


def test_what_was_uploaded_in_time_counts_however_long_it_waits(world, engine):
    late = model(world, world.member, FAIR, "just in time")
    world.pass_deadline()
    assert finalists() == []
    world.work(engine)
    with pytest.raises(InputError, match="deadline has passed"):
        actions.act(world.viewer(world.member), late, "final")
    finals.freeze_due()
    assert finalists() == ["just in time"]


def test_a_prediction_file_cannot_be_final(world):
    with pytest.raises(InputError, match="cannot run on the test set"):
        actions.act(world.viewer(world.member), world.submit_grades(world.member), "final")


def test_test_scores_are_under_embargo_until_published(world, engine):
    submission = model(world, world.member, FAIR, "fair")
    world.work(engine)
    world.pass_deadline()
    world.work(engine)
    entry = Run.objects.get(purpose="final").entry
    score = f"{entry.score.value:.3f}"
    urls = [thing.get_absolute_url() for thing in (entry, entry.round, submission)]

    def shown(user):
        return [score in world.client(user).get(url).text for url in urls]

    assert (shown(world.organiser), shown(world.member)) == ([True] * 3, [False] * 3)
    world.challenge.phases.update(embargoed=False)
    assert shown(world.member) == [True] * 3
