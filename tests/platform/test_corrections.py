import shutil
from urllib.parse import urlencode

import numpy as np
import pytest
from django.urls import reverse

from snellen_evaluator import evaluate
from snellen_platform.challenges import versions
from snellen_platform.leaderboards.models import Entry
from snellen_platform.organising import rescoring
from snellen_platform.submissions import scoring
from snellen_platform.submissions.models import Run

from tests import tiny


def address(task="grading", **query):
    return f"{reverse('correct', args=['tiny', task, 'validation'])}?{urlencode(query)}"


def correct(world, url, *, work=True, **form):
    client = world.client(world.organiser)
    reply = client.post(url, {"note": "A second opinion"} | form)
    if reply.status_code != 302 or not work:
        return reply
    world.work()
    return client.get(reply.url, follow=True)


def board(world, task="grading"):
    return list(world.round(task).standings.values_list("entry__team__name", "entry__score__value"))


def truth_file(world, edit):
    lines = (world.folder / "validation.csv").read_text().splitlines()
    (path := world.path("corrected.csv")).write_text("\n".join(edit(lines)))
    return {"truth": path.open("rb"), "target_column": "grade"}


def test_a_corrected_grade_scores_everything_again_and_shows_the_ranks_that_moved(world):
    world.submit_grades(world.member, wrong=4)
    world.submit_grades(world.member)
    world.submit_grades(world.rival, wrong=1)
    url = address(image="validation_000.png")
    assert world.client(world.organiser).get(url).context["label"] == "Grade 0: None"
    page = correct(world, url, value="Mild")
    truth = np.arange(12) % 3
    ours, truth[0] = truth.copy(), 1
    expected = evaluate(task="classification", truth=truth, predictions={"ours": ours})
    assert board(world) == [("Theirs", 1), ("Ours", expected.entries[0].metrics["score"].value)]
    assert "2 ranks moved" in page.text
    assert [(case.image, case.after) for case in page.context["page"]] == [
        ("validation_000", "Grade 1: Mild")
    ]
    version = world.round().dataset.truth
    assert [(e.score.truth, e.scores.count()) for e in Entry.objects.all()] == [(version, 2)] * 3
    assert Run.objects.count() == 3
    assert "A second opinion" in world.challenge.acts.last().text


def test_a_mask_is_replaced_even_by_one_of_equal_area(world):
    masks = shutil.make_archive(world.path("masks"), "zip", world.folder / "validation-masks")
    world.submit(world.member, type(world.folder)(masks), "lesions")
    world.work()
    moved = np.zeros((24, 32), np.uint8)
    moved[20:24, 0:8] = 255
    url = address("lesions", image="validation_000", lesion="Spot")
    for pixels, message in ((moved[:9], "32x9"), (moved, "1 case changed")):
        tiny.save(path := world.path("anything.png"), pixels)
        assert message in correct(world, url, mask=path.open("rb")).text
    assert board(world, "lesions") == [("Ours", pytest.approx(23 / 24))]
    photo = world.client(world.organiser).get(url.replace("?", "photo.jpg?"))
    assert photo.content.startswith(b"\xff\xd8")


def test_two_corrections_that_wait_together_both_hold(world):
    for image, value in (("validation_000", "-20.25"), ("validation_001", "3.5")):
        correct(world, address("refraction", image=image), value=value, work=False)
    world.work()
    round = world.round("refraction")
    answers = versions.read_truth(round.task.rules, round.dataset.truth).answers
    assert list(answers[:2]) == [-20.25, 3.5]


def test_a_dropped_case_leaves_with_its_patient_fields(world):
    world.submit_grades(world.member, wrong=1)
    assert "Dropped" in correct(world, address(image="validation_000"), drop="on").text
    assert board(world) == [("Ours", 1)]
    assert versions.cases_of(world.round().dataset.truth.cases).patients[:2] == (
        "validation-p0",
        "validation-p1",
    )
    again = correct(world, address(), note="Same", **truth_file(world, lambda lines: lines))
    assert "already exactly so" in again.text


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-2], "lacks cases of 2 images"),
        (lambda lines: [*lines, "new.png,1,0,p,40,male,A"], "adds 1 image"),
        (lambda lines: [line.replace(".png,2,", ".png,9,") for line in lines], "validation_011"),
        (lambda lines: lines, "already exactly so"),
    ],
)
def test_a_file_that_is_short_long_wrong_or_the_same_changes_nothing(world, edit, message):
    assert message in correct(world, address(), **truth_file(world, edit)).text
    assert world.round().dataset.truth.number == 1


def test_a_whole_file_corrects_and_drops_when_told_to(world):
    world.submit_grades(world.member, wrong=1)
    form = truth_file(
        world, lambda lines: [x.replace("000.png,0", "000.png,1") for x in lines[:-1]]
    )
    page = correct(world, address(), drop_missing="on", exclude="validation_005.png", **form)
    assert "3 cases changed" in page.text
    assert (world.round().dataset.truth.count, board(world)) == (10, [("Ours", 1)])


@pytest.mark.parametrize("form", [{"value": "7"}, {"value": ""}, {"value": "1", "drop": "on"}])
def test_a_value_that_cannot_be_is_refused_on_the_form(world, form):
    assert correct(world, address(image="validation_000"), **form).context["form"].errors


def test_an_entry_that_lands_just_before_the_switch_is_scored_on_the_new_labels(world, monkeypatch):
    world.submit_grades(world.member)
    score_rest, calls = rescoring._score_rest, []

    def and_another_lands(*arguments):
        score_rest(*arguments)
        calls.append(1)
        if len(calls) == 2:
            world.submit(world.rival, tiny.grades_file(world.path("p.csv"), wrong=1))
            scoring.do(scoring.claim())

    monkeypatch.setattr(rescoring, "_score_rest", and_another_lands)
    correct(world, address(image="validation_000"), value="1")
    assert board(world)[0] == ("Theirs", 1)


def test_a_crash_during_the_switch_leaves_the_old_version_whole(world, monkeypatch):
    world.submit_grades(world.member)
    monkeypatch.setattr(rescoring, "refresh", lambda round: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        correct(world, address(image="validation_000"), value="1")
    assert (world.round().dataset.versions.count(), board(world)) == (1, [("Ours", 1)])
