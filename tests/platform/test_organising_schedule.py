from datetime import UTC, datetime

import pytest
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.submissions import finals

from tests import tiny

LATER = "2099-07-01T23:59"


def save(world, phase="validation", **fields):
    form = {"title": phase.capitalize(), "zone": "UTC", "daily_limit": 5} | fields
    url = reverse("organise-phase", args=["tiny", phase])
    return world.client(world.organiser).post(url, form, follow=True)


def act(world, phase, action):
    url = reverse("organise-phase-action", args=["tiny", phase, action])
    return world.client(world.organiser).post(url, follow=True)


def add(world, **form):
    url = reverse("organise-new-phase", args=["tiny"])
    return world.client(world.organiser).post(url, form, follow=True)


def model(world, engine, returns):
    submission = world.submit(world.member, tiny.bundle(world.path("m.zip"), returns))
    world.work(engine)
    return submission


def test_a_deadline_is_read_in_the_organisers_zone_and_audited_in_utc(world):
    save(world, closes=LATER, zone="Asia/Shanghai", total_limit=20)
    phase = world.round().phase
    assert (phase.closes, phase.total_limit) == (datetime(2099, 7, 1, 15, 59, tzinfo=UTC), 20)
    assert "closes from none to 2099-07-01 15:59 UTC" in world.challenge.acts.last().text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"closes": "2030-03-31T02:30", "zone": "Europe/Berlin"}, "may not exist"),
        ({"closes": "2030-01-01T00:00", "opens": LATER}, "open before it closes"),
        ({"closes": "0027-01-01T00:00"}, "Check the year"),
        ({"closes": LATER, "zone": "../etc"}, "valid choice"),
        ({"closes": LATER, "daily_limit": 0}, "greater than or equal to 1"),
    ],
)
def test_a_schedule_that_cannot_be_is_refused(world, fields, message):
    assert message in save(world, **fields).text
    assert world.round().phase.closes is None


def test_moving_only_the_opening_past_the_deadline_is_refused(world):
    save(world, closes="2030-01-01T00:00")
    assert "open before it closes" in save(world, closes="2030-01-01T00:00", opens=LATER).text


def test_results_are_published_only_once_every_final_has_run(world, engine):
    model(world, engine, "0")
    assert "has not closed" in act(world, "test", "publish").text
    act(world, "validation", "close")
    assert "not started yet" in act(world, "test", "publish").text
    finals.freeze_due()
    assert "Waiting for 1 final run" in act(world, "test", "publish").text
    world.work(engine)
    board = world.round(phase="test").get_absolute_url()
    assert "Ours" not in world.client().get(board).text
    act(world, "test", "publish")
    assert "Ours" in world.client().get(board).text
    assert world.challenge.acts.last().text == "Published the results of Test."


def test_extending_a_passed_deadline_discards_the_finals_only_when_told_to(world, engine):
    model(world, engine, "0")
    world.pass_deadline()
    world.work(engine)
    assert "agree to discard" in save(world, closes=LATER).text
    assert world.round().phase.has_closed
    save(world, closes=LATER, discard_finals="on")
    assert not world.round(phase="test").entries.exists()
    better = model(world, engine, tiny.PERFECT["grading"])
    world.pass_deadline()
    world.work(engine)
    assert world.round(phase="test").standings.get().entry.run.submission == better


def test_a_published_challenge_cannot_be_reopened_but_can_be_edited(world):
    world.pass_deadline()
    act(world, "test", "publish")
    closed = world.round().phase.closes
    assert "cannot open again" in save(world, closes=LATER, discard_finals="on").text
    save(world, title="Development", closes=f"{closed:%Y-%m-%dT%H:%M}")
    assert (world.round().phase.title, world.round().phase.closes) == ("Development", closed)


def test_a_post_challenge_phase_is_added_and_waits_for_the_results(world):
    add(world, title="Afterwards", role="post", dataset="test")
    assert world.challenge.phases.last().rounds.count() == 3
    with pytest.raises(InputError, match="once the test results are published"):
        world.submit(world.member, tiny.bundle(world.path("m.zip"), "0"), phase="afterwards")
    assert "already a phase" in add(world, title="Afterwards", role="post", dataset="test").text
    assert "cannot serve both" in add(world, title="Peek", role="validation", dataset="test").text


def test_a_phase_is_deleted_only_while_nothing_depends_on_it(world):
    assert "Delete that first" in act(world, "validation", "delete").text
    act(world, "test", "delete")
    world.submit_grades(world.member)
    assert "has entries" in act(world, "validation", "delete").text
    assert [phase.slug for phase in world.challenge.phases.all()] == ["validation"]
