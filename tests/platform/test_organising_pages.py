from django.urls import reverse

from snellen_evaluator.challenge.locate import locate
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.importing import import_challenge
from snellen_platform.submissions.admission import admit
from snellen_platform.teams.joining import found_team
from snellen_platform.work.models import Worker

from tests import tiny


def post(world, name, *args, **form):
    url = reverse(name, args=["tiny", *args])
    return world.client(world.organiser).post(url, form, follow=True)


def test_details_are_saved_and_the_trail_says_what_changed(world):
    post(world, "organise-details", title="Renamed", description="Read **this**.", private="on")
    assert "<strong>this</strong>" in world.client(world.member).get("/c/tiny/").text
    assert world.client(world.stranger).get("/c/tiny/").status_code == 404
    trail = reverse("organise-audit", args=["tiny"])
    assert "Imported grading/test: 20 cases" in world.client(world.organiser).get(trail).text
    found = world.client(world.organiser).get(trail, {"q": "private"}).context["page"]
    assert [act.text.split("; ")[-1] for act in found] == ["private from no to yes."]


def test_a_page_becomes_a_tab_and_its_html_stays_text(world):
    text = "# Prizes\n<script>alert(1)</script> [x](javascript:alert(1))"
    shown = post(world, "organise-new-page", title="Rules", text=text).text
    preview = world.client(world.organiser).post("/preview/?field=text", {"text": text}).text
    assert preview in shown
    assert "<h2>Prizes</h2>" in preview
    assert "<script>" not in preview
    assert "href" not in preview
    post(world, "organise-new-page", title="Rules", text="More")
    post(world, "organise-page", "rules", delete="")
    assert [page.slug for page in world.challenge.pages.all()] == ["rules-2"]
    assert "/c/tiny/pages/rules-2/" in world.client().get("/c/tiny/").text


def test_limits_are_checked_and_saved(world):
    form = world.round().task.limits.model_dump() | {"title": "Grading"}
    assert "memory_mb" in post(world, "organise-task", "grading", **form | {"memory_mb": 1}).text
    assert world.round().task.limits.memory_mb == 8192
    post(world, "organise-task", "grading", **form | {"seconds": 60})
    assert world.round().task.limits.seconds == 60
    assert "seconds from 7200" in world.challenge.acts.last().text


def test_the_queue_names_only_this_challenges_runs(world, tmp_path):
    import_challenge(locate(world.folder, tmp_path).model_copy(update={"slug": "other"}))
    found_team(viewer_of(world.stranger, "other"), "Elsewhere", accepts_terms=True)
    away, bundle = viewer_of(world.stranger, "other"), tiny.bundle(world.path("m.zip"), "0")
    admit(away, away.round("grading", "validation"), bundle, file_name="m.zip", name="Secret net")
    world.submit(world.member, tiny.bundle(world.path("m.zip"), "1"), name="Our net")
    Worker.objects.create(name="box:1", queue="containers", problem="Docker is down.")
    page = world.client(world.organiser).get(reverse("organise-queue", args=["tiny"]))
    assert [place.position for place in page.context["queue"].places] == [2]
    assert all(text in page.text for text in ("Our net", "Docker is down.", "challenges have 1"))
    assert "No worker can run models" in page.text
    assert not any(text in page.text for text in ("Secret net", "Elsewhere"))
