"""Of a hidden run, a team learns a reason from a fixed list and nothing that the model wrote."""

import re

import pytest
from django.core import mail

from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.submissions.models import Part, Run
from snellen_platform.submissions.visibility import statuses
from snellen_platform.work.models import Worker

from tests import tiny

# Only hidden images are told apart by there being twenty of them.
ON_HIDDEN = """import json
hidden, leak = len(json.load(open('/snellen/plan'))) == 20, 'LEAK%d' % image.sum()
"""


def page(world, user, submission):
    return world.client(user).get(submission.get_absolute_url()).text


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        ("if hidden: print(leak); 1 / 0", Reason.CRASH),
        ("if hidden: raise ModuleNotFoundError('No module named ' + leak)", Reason.MISSING_PACKAGE),
        ("if hidden: print(leak); os._exit(93)", Reason.CRASH),
        ("if hidden: print(leak); return 939393", Reason.ANSWERS),
        ("if hidden: sys.exit('snellen: no class ' + leak)", Reason.CLASS_NAME),
    ],
    ids=["log", "exception", "exit code", "answer", "forged advice"],
)
def test_nothing_that_a_model_wrote_on_hidden_images_reaches_its_team(
    hidden_world, engine, before, reason
):
    world = hidden_world
    submission = world.submit(
        world.member, tiny.bundle(world.path("m.zip"), "0", before=ON_HIDDEN + before)
    )
    world.work(engine)
    status = statuses(world.viewer(world.member), submission)[-1]
    assert (status.reason_text, status.detail, status.log, status.tenths) == (
        reason.text,
        "",
        "",
        0,
    )
    assert not re.search("LEAK|code 93|939393", page(world, world.member, submission))
    assert "LEAK" in page(world, world.organiser, submission)


def test_an_images_output_names_stay_hidden(hidden_world, engine):
    world = hidden_world
    before = """
        if len(os.listdir('/input/images')) == 20:
            open('/output/predictions.csv', 'w').write('image,prediction\\nLEAK,0')
            os._exit(0)
    """
    submission = world.submit(world.member, tiny.image(world.path("m.tar"), "0", before=before))
    world.work(engine)
    assert "LEAK" not in page(world, world.member, submission)
    assert "LEAK" in page(world, world.organiser, submission)


def test_a_hidden_failure_is_repeated_on_public_cases_with_its_whole_log(hidden_world, engine):
    world = hidden_world
    path = tiny.bundle(world.path("m.zip"), "rest[0]['height']", load="print('<b>loaded</b>')")
    submission = world.submit(world.member, path)
    world.work(engine)
    rehearsal = submission.runs.get(purpose="rehearsal")
    assert (rehearsal.truth.dataset.slug, rehearsal.parts.get().stop) == ("train", 8)
    text = page(world, world.member, submission)
    assert text.count("KeyError: &#x27;height&#x27;") == 1
    assert "&lt;b&gt;loaded" in text


def test_a_successful_hidden_run_shows_no_log_and_a_rounded_time(hidden_world, engine):
    world = hidden_world
    submission = world.submit(
        world.member, tiny.bundle(world.path("m.zip"), "0", before="print('LEAK')")
    )
    world.work(engine)
    assert "LEAK" not in page(world, world.member, submission)
    seconds = Run.objects.get().entry.seconds_per_image
    assert 0 < seconds == float(f"{seconds:.2g}")


def test_an_archives_own_fault_is_told_even_in_a_hidden_phase(hidden_world, engine):
    world = hidden_world
    (path := world.path("m.tar.gz")).write_bytes(b"\x1f\x8b" + bytes(50))
    submission = world.submit(world.member, path)
    world.work(engine)
    assert "damaged, or not an image" in page(world, world.member, submission)
    assert submission.runs.count() == 1


def test_progress_is_told_in_tenths(hidden_world):
    world = hidden_world
    submission = world.submit(world.member, tiny.bundle(world.path("m.zip"), "0"))
    Run.objects.update(state="running")
    Part.objects.update(done=7)
    assert "30% of the cases" in page(world, world.member, submission)


def test_a_bad_prediction_file_is_explained(world):
    (path := world.path("mine.csv")).write_text("image,grade\nvalidation_000,1")
    submission = world.submit(world.member, path)
    world.work()
    assert "mine.csv: no row for 11 images (validation_001," in page(
        world, world.member, submission
    )


def test_a_waiting_run_says_what_it_waits_for(world):
    submission = world.submit(world.member, tiny.bundle(world.path("m.zip"), "0"))
    assert "No worker is running" in page(world, world.member, submission)
    Worker.objects.create(name="w", queue="containers")
    Part.objects.update(gpu="required")
    assert "needs a GPU, and no worker with one" in page(world, world.member, submission)


def test_a_rival_cannot_open_or_touch_a_submission(world):
    url = world.submit_grades(world.member).get_absolute_url()
    client = world.client(world.rival)
    assert client.get(url).status_code == client.post(url + "withdraw/").status_code == 404
    response = world.client(world.member).post(url + "mark-baseline/", follow=True)
    assert "Only an organiser can do that" in response.text


def test_the_mail_says_that_a_run_ended_and_not_how_well(world, settings):
    settings.SNELLEN_SENDS_MAIL = True
    submission = world.submit_grades(world.member, 1, name="first try")
    (message,) = mail.outbox
    assert (message.to, message.subject) == (["member@example.org"], "first try: finished")
    assert submission.get_absolute_url() in message.body
    assert not re.search(r"\d\.\d", message.body)
