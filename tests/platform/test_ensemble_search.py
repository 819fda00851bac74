import pytest
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.demo.ensembles import add_ensembles
from snellen_platform.ensembles import choosing, searching
from snellen_platform.ensembles.models import Ensemble, Search
from snellen_platform.leaderboards.table import visible_entries
from snellen_platform.submissions.models import Run

from tests import tiny
from tests.platform.ensembling import three_teams, three_users

TRUE = tiny.PERFECT["refraction"]
# Only the test set has more than twelve images.
COUNTED = "self.seen = getattr(self, 'seen', 0) + 1"
PAGE = ("tiny", "refraction", "test")


def submit(world, engine, *errors):
    """A model for each team, which is off by so much."""
    for user, error in zip(three_users(world), errors, strict=True):
        bundle = tiny.bundle(world.path("m.zip"), f"{TRUE} + {error}", before=COUNTED)
        world.submit(user, bundle, "refraction", name="m")
    world.work(engine)
    return world.round("refraction", "test")


def finish(world, engine):
    for _ in range(4):
        world.work(engine)
        searching.resume_due()


def teams(ensemble):
    return sorted(str(member.entry.team) for member in ensemble.members.all())


def test_members_are_selected_on_validation_and_run_where_they_are_lacking(world, engine):
    submit(world, engine, 1, -1, 4)
    client = world.client(world.organiser)
    client.post(reverse("ensemble-search", args=PAGE), {"method": ""})
    world.work()
    searching.resume_due()
    assert Search.objects.get().waiting
    assert "Waiting for 2 runs" in client.get(reverse("ensembles", args=PAGE)).text
    finish(world, engine)
    ensemble = Ensemble.objects.get()
    assert (teams(ensemble), ensemble.entry.caveat) == (["Ours", "Theirs"], "")
    assert ensemble.entry.score.value == pytest.approx(1)
    assert not Search.objects.exists()
    world.challenge.phases.update(embargoed=False)
    seen = visible_entries(world.viewer(world.member)).filter(round__phase__slug="test")
    assert list(seen) == [ensemble.entry]
    assert "Ours: m" not in world.client(world.member).get(ensemble.get_absolute_url()).text


def test_a_member_that_fails_on_the_test_set_is_replaced(world, engine):
    test = submit(world, engine, 1, "(-1 if self.seen <= 12 else 1 / 0)", -2)
    searching.start(world.viewer(world.organiser), test, "mean")
    finish(world, engine)
    ensemble = Ensemble.objects.get()
    assert teams(ensemble) == ["Ours", "Third"]
    assert "1 submission did not finish on this set" in ensemble.selection


def test_stopping_cancels_the_members_runs(world, engine):
    test, organiser = submit(world, engine, 1, -1, 4), world.viewer(world.organiser)
    searching.start(organiser, test)
    with pytest.raises(InputError, match="already under way"):
        searching.start(organiser, test)
    world.work()
    searching.stop(organiser, test)
    finish(world, engine)
    assert list(test.runs.values_list("state", flat=True)) == [Run.State.CANCELLED] * 2
    assert not Ensemble.objects.exists()


def test_prediction_files_take_no_part(world):
    three_teams(world)
    with pytest.raises(InputError, match="A prediction file cannot"):
        searching.start(world.viewer(world.organiser), world.round("grading", "test"))


def test_the_top_teams_are_those_of_validation_and_finals_need_no_new_run(world, engine):
    test = submit(world, engine, "(0.1 if self.seen <= 12 else 9)", -1, 2)
    world.pass_deadline()
    world.work(engine)
    assert str(test.standings.last().entry.team) == "Ours"
    top = choosing.choose(test, "top", top=2)
    assert ([str(each.team) for each in top.members], top.optimistic) == (["Ours", "Theirs"], False)
    organiser = world.viewer(world.organiser)
    built = [(each.entry.name, each.entry.caveat) for each in add_ensembles(organiser, test)]
    assert built == [("Mean of the top 3", ""), ("Median of all finals", "")]
    searching.start(organiser, test)
    world.work()
    assert (Ensemble.objects.count(), test.runs.count()) == (3, 3)
