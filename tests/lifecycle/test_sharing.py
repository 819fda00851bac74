"""How work is shared out among teams and workers."""

import pytest

from snellen_platform.leaderboards.models import Entry
from snellen_platform.submissions import actions, running, sharding
from snellen_platform.submissions.models import Part, Run
from snellen_platform.submissions.visibility import statuses
from snellen_platform.work.models import Worker

from tests import tiny


def model(world, user, task="grading", returns=None, **code):
    returns = returns or f"{Run.objects.count()} % 3"
    return world.submit(user, tiny.bundle(world.path("m.zip"), returns, **code), task)


def test_one_teams_many_submissions_do_not_starve_anothers_one(hidden_world, engine):
    world = hidden_world
    many = [model(world, world.member) for _ in range(4)]
    running.do(running.claim(has_gpu=False), engine)
    one = model(world, world.rival)
    assert statuses(world.viewer(world.rival), one)[0].queue_position == 1
    assert [running.claim(has_gpu=False).row.run for _ in range(2)] == [one.run, many[1].run]


@pytest.mark.parametrize(
    ("needs", "gpu_worker", "cpu_takes_it"),
    [
        ("required", False, False),
        ("preferred", True, False),
        ("preferred", False, True),
        ("none", True, True),
    ],
)
def test_a_run_goes_to_a_worker_that_fits(hidden_world, needs, gpu_worker, cpu_takes_it):
    hidden_world.challenge.tasks.update(limits_json={"gpu": needs})
    model(hidden_world, hidden_world.member)
    if gpu_worker:
        Worker.objects.create(name="elsewhere", queue="gpu")
    assert bool(running.claim(has_gpu=False)) == cpu_takes_it
    assert bool(running.claim(has_gpu=True)) != cpu_takes_it


def test_scoring_does_not_wait_behind_a_container(crew):
    crew.start("containers", "scoring")
    slow = crew.submit(60)
    crew.until(Run.objects.filter(state="running").exists)
    file = crew.world.submit(
        crew.world.organiser, tiny.grades_file(crew.world.path("p.csv"), "test")
    )
    assert crew.ended(file.run).state == "finished"
    assert Run.objects.get(pk=slow.pk).state == "running"


@pytest.fixture
def idle_workers(monkeypatch):
    monkeypatch.setattr(sharding, "MIN_SHARE_SECONDS", 0.01)
    monkeypatch.setattr(sharding, "MIN_SHARE_STARTUPS", 0)
    monkeypatch.setattr(sharding, "LOOK_EVERY_SECONDS", 0)

    def add():
        Worker.objects.bulk_create(Worker(name=f"idle {n}", queue="containers") for n in range(2))

    return add


NOISY = {
    "grading": "image.sum(axis=(0, 1)) / image.sum()",
    "lesions": "255 * (image[:, :, len(rest[0]) % 3] > 100)",
    "refraction": "image.std()",
}


@pytest.mark.parametrize(
    ("task", "pack"), [*((task, tiny.bundle) for task in NOISY), ("grading", tiny.image)]
)
def test_a_split_run_gives_the_predictions_of_a_whole_one(
    hidden_world, engine, idle_workers, task, pack
):
    world = hidden_world
    path = pack(world.path("model"), NOISY[task], before="time.sleep(0.02)")
    submission = world.submit(world.member, path, task)
    world.work(engine)
    idle_workers()
    actions.act(world.viewer(world.organiser), submission, "rerun")
    world.work(engine)
    whole, split = Entry.objects.order_by("pk")
    assert (whole.run.parts.count(), split.run.parts.count() >= 3) == (1, True)
    assert whole.predictions == split.predictions


def test_splitting_does_not_stretch_the_time_limit(hidden_world, engine, idle_workers):
    world = hidden_world
    world.challenge.tasks.update(limits_json={"seconds": 3.5})
    idle_workers()
    run = model(world, world.member, before="time.sleep(0.2)").run
    world.work(engine)
    run.refresh_from_db()
    assert (run.reason, run.parts.count() > 1) == ("time", True)


def test_a_long_run_is_split_a_short_one_is_not_and_a_lost_worker_costs_its_part(crew):
    crew.start("containers", "containers", "scoring")
    short = crew.submit(0.02)
    crew.assert_scored_once(short)
    assert short.parts.count() == 1

    long = crew.submit(0.6)
    second = crew.until(long.parts.filter(start__gt=0, done__gt=0).first)
    crew.processes[second.worker].kill()
    crew.assert_scored_once(long)
    assert list(Part.objects.filter(run=long).values_list("attempts", flat=True)) == [1, 2]
