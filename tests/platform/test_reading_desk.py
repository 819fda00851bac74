import io

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from snellen_platform.challenges import versions
from snellen_platform.readers import reads, studies
from snellen_platform.readers.desk import Desk
from snellen_platform.readers.models import Read
from snellen_platform.teams import joining

from tests.platform.reading import grade, new_reader, open_study


class Seat:
    """A reader at the first case of their order."""

    def __init__(self, world, task="grading"):
        self.study, self.user = open_study(world, task, "test"), new_reader(world)
        self.client, self.page = (
            world.client(self.user),
            reverse("desk", args=["tiny", self.study.pk]),
        )
        self.token, self.case = next(iter(Desk(self.study, self.user).cases.items()))
        self.photo, self.answer = f"{self.page}{self.token}.png", f"{self.page}{self.token}.json"

    def post(self, **answer):
        answer = {"revision": 1, "seconds": 3} | answer
        return self.client.post(self.answer, answer, content_type="application/json")


def test_a_reader_is_shown_pixels_and_no_names_in_an_order_of_their_own(world):
    seat = Seat(world)
    other = Desk(seat.study, new_reader(world, "ng")).cases
    mine = Desk(seat.study, seat.user).cases
    assert sorted(mine.values()) == sorted(other.values())
    assert list(mine.values()) not in (list(other.values()), sorted(mine.values()))
    assert not mine.keys() & other.keys()
    assert "test_0" not in seat.client.get(seat.page).text
    response = seat.client.get(seat.photo)
    photo = Image.open(io.BytesIO(response.content))
    assert np.array_equal(photo, Image.open(world.folder / "test" / f"{seat.case.image}.png"))
    assert not photo.info
    assert "no-store" in response["Cache-Control"]
    assert seat.case.image not in seat.post(value=7).text


def test_only_a_reader_reads_and_only_an_organiser_sees_the_study(world):
    seat = Seat(world)
    for user in (world.member, world.stranger, new_reader(world, "ng"), None):
        client = world.client(user)
        assert {client.get(seat.photo).status_code, client.post(seat.answer).status_code} == {404}
    grade(seat.study, seat.user)
    for end in ("", "readers/", "settings/", "reads.zip", "figures/readers.svg"):
        assert seat.client.get(seat.study.get_absolute_url() + end).status_code == 404
    joining.leave(world.viewer(seat.user))
    assert seat.client.get(seat.photo).status_code == 404


def test_new_terms_come_before_the_next_photo(world):
    seat = Seat(world)
    world.challenge.terms = "Tell no one."
    world.challenge.save()
    assert seat.client.get(seat.page).url == reverse("terms", args=["tiny"])
    assert seat.client.get(seat.photo).status_code == 404


def test_a_late_retry_never_overwrites_a_newer_answer(world):
    seat = Seat(world)
    replies = [seat.post(revision=r, value=v).json()["saved"] for r, v in [(9, 2), (9, 2), (5, 1)]]
    assert replies == [True, True, False]
    assert Read.objects.values_list("value", "seconds").get() == (2, 3)
    seat.post(revision=10)
    assert not seat.post(revision=9, value=2).json()["saved"]
    assert not Read.objects.answered().exists()


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("grading", {"value": 1.5}),
        ("grading", {"runs": [768]}),
        ("refraction", {"value": 1e30}),
        ("refraction", {"value": 1, "seconds": -1}),
        ("lesions", {"value": 1}),
        ("lesions", {"runs": [10, 10]}),
    ],
)
def test_an_answer_that_does_not_fit_the_task_is_refused(world, task, answer):
    assert Seat(world, task).post(**answer).status_code == 400
    assert not Read.objects.exists()


@pytest.mark.parametrize("runs", [[768], [0, 768], [0, 1, 766, 1], [40, 3, 725]])
def test_a_mask_comes_back_as_it_was_sent(world, runs):
    seat = Seat(world, "lesions")
    seat.post(runs=runs)
    assert seat.client.get(seat.answer).json()["runs"] == runs
    assert reads.count_read(seat.study.readers.get()) == 1


def test_a_closed_study_takes_no_answer_and_shows_no_photo(world):
    seat = Seat(world)
    open_study(world, phase="test", takes_reads=False)
    assert (seat.post(value=1).status_code, seat.client.get(seat.photo).status_code) == (409, 404)
    assert "have closed this study" in seat.client.get(seat.page, follow=True).text
    assert not seat.study.readers.exists()


def test_a_reader_on_the_leaderboard_cannot_change_an_answer(world):
    seat, organiser = Seat(world), world.viewer(world.organiser)
    studies.show(organiser, reader := grade(seat.study, seat.user))
    assert seat.post(revision=2, value=0).status_code == 409
    studies.hide(organiser, reader)
    assert seat.post(revision=2, value=0).json() == {"saved": True}


def test_a_read_of_another_photo_with_the_same_name_does_not_count(world):
    seat = Seat(world)
    reader = grade(seat.study, seat.user)
    other = versions.photo_index(world.round().dataset.truth.images)["validation_000"]
    reader.reads.filter(image=seat.case.image).update(fingerprint=other.fingerprint)
    assert reads.count_read(reader) == 19
    assert not Desk(seat.study, seat.user).listing()[0]["done"]
