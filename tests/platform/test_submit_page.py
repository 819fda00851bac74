from django.urls import reverse

from snellen_platform.submissions.models import Submission
from snellen_platform.uploads.models import Upload

from tests import tiny

SUBMIT = "/c/tiny/submit/grading/validation/"


def test_a_plain_form_submits_a_file(world):
    with tiny.grades_file(world.path("p.csv")).open("rb") as file:
        reply = world.client(world.member).post(SUBMIT, {"file": file, "name": "Plain"})
    assert reply.url == Submission.objects.get(name="Plain").get_absolute_url()


def test_the_browser_submits_by_tus(world, serve, browser):
    page = serve("--workers=0").page(browser, world.member)
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    page.goto(SUBMIT)
    page.set_input_files("[type=file]", tiny.grades_file(world.path("é.csv")))
    page.get_by_role("button", name="Upload").click()
    page.wait_for_url(f"**{reverse('submissions', args=['tiny'])}*/")
    assert "PATCH" in methods
    assert Submission.objects.get().file_name == "é.csv"
    assert not Upload.objects.exists()
