"""What any visitor needs of a page, whatever their screen and whether or not they use a mouse."""

import numpy as np
import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher, make_password
from playwright.sync_api import expect

from snellen_platform.accounts.models import User
from snellen_platform.ensembles.models import Ensemble
from snellen_platform.readers.desk import Desk
from snellen_platform.submissions.models import Submission

from tests import tiny
from tests.platform import reading
from tests.platform.site import until
from tests.platform.test_reading_in_a_browser import PLACE, at_case, stored

pytestmark = pytest.mark.once

PHONE = {"width": 375, "height": 700}
LONG = "convnextv2_large_fcmae_ft_in22k_in1k_384_fold3_ema_tta_final"
FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((each) => each.checkVisibility());
  const named = (each) => each.ariaLabel || [...each.labels ?? []].some((l) => l.innerText.trim());
  const levels = all("h1, h2, h3, h4").map((each) => Number(each.tagName[1]));
  const found = {
    "overflows": all("html").filter((each) => each.scrollWidth > each.clientWidth),
    "has not one h1": all("body").filter(() => all("h1").length !== 1),
    "skips a level": all("h1, h2, h3, h4").filter((_, i) => levels[i] > (levels[i - 1] ?? 0) + 1),
    "has no label": shown("input, select, textarea, progress").filter((each) => !named(each)),
    "has no name": shown("a, button, th").filter((e) => !e.textContent.trim() && !named(e)
      && !e.querySelector("img[alt]")?.alt),
    "has no alt": all("img:not([alt])"),
    "scrolls out of the keys' reach": shown(".scroll").filter((each) =>
      each.scrollWidth > each.clientWidth && each.tabIndex < 0),
  };
  return Object.entries(found).flatMap(([fault, elements]) =>
    elements.map((each) => `${each.cloneNode().outerHTML} ${fault}`));
}"""


def tab_to(page, target):
    """With a ring on every stop. The photo draws its own."""
    target.wait_for()
    for _ in range(80):
        if target.evaluate("(target) => target === document.activeElement"):
            return
        page.keyboard.press("Tab")
        assert page.evaluate(
            """() => document.activeElement.matches("body, #stage")
                     || getComputedStyle(document.activeElement).outlineStyle !== "none" """
        )
    raise AssertionError(f"Tab never reaches {target}.")


def press(page, role, name, key="Enter"):
    tab_to(page, page.get_by_role(role, name=name).first)
    page.keyboard.press(key)


def test_the_main_pages_fit_a_phone_and_name_what_is_on_them(serve, browser, world):
    ours = world.submit_grades(world.member, name=LONG)
    world.submit_grades(world.rival, wrong=4)
    text = f"| Prize |{' Task |' * 9}\n|{'-|' * 10}\n\n```\n{LONG}\n```"
    world.challenge.pages.create(slug="rules", title="Rules", text=text)
    study, reader = reading.open_study(world, "lesions"), reading.new_reader(world, LONG)
    board = world.round().get_absolute_url()
    tabs = ("", "ranking/", "compare/", "subgroups/", "hard-cases/", "ensembles/", "study/")
    organising = ("", "tasks/", "tasks/grading/", "phases/validation/", "teams/", "people/")
    visits = {
        None: ["/", "/accounts/login/", "/accounts/signup/", "/c/tiny/", "/c/tiny/pages/rules/"],
        world.member: [
            *("/c/tiny/submissions/", ours.get_absolute_url(), "/c/tiny/team/"),
            "/c/tiny/submit/grading/validation/",
        ],
        world.organiser: [
            *(board + tab for tab in tabs),
            *(f"/c/tiny/organise/{part}" for part in organising),
        ],
        reader: ["/c/tiny/reading/", f"/c/tiny/reading/{study.pk}/"],
    }
    site, faults = serve("--web-only"), []
    for user, paths in visits.items():
        page = site.page(browser, user, viewport=PHONE)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        for path in paths:
            assert page.goto(path).ok, path
            assert page.url.partition("#")[0] == site.url + path
            faults.extend(f"{path}: {fault}" for fault in page.evaluate(FAULTS))
        page.context.close()
    assert not faults, "\n".join(faults)


def test_keys_alone_take_a_team_from_signing_in_to_an_ensemble(serve, browser, world):
    # The server does not know the tests' quick hasher.
    hashed = make_password("a synthetic password", hasher=PBKDF2PasswordHasher())
    User.objects.create(username="keys", password=hashed)
    world.submit_grades(world.rival, wrong=4)
    site = serve("--web-only")
    page = site.page(browser)
    page.goto("/c/tiny/join/")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("keys")
    page.keyboard.press("Tab")
    page.keyboard.type("a synthetic password\n")
    tab_to(page, page.get_by_label("Team name"))
    page.keyboard.type("Ours\n")
    expect(page.locator(".errorlist")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Control+a")
    page.keyboard.type("Keys\n")
    press(page, "link", "Submit")
    tab_to(page, page.get_by_label("File"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(tiny.grades_file(world.path("p.csv")))
    press(page, "button", "Upload")

    # The page renews itself, and neither drops the focus nor keeps the news from a screen reader.
    page.wait_for_url("**/submissions/*/")
    tab_to(page, back := page.locator(".eyebrow a"))
    world.work()
    expect(page.locator("#news")).to_have_text("Finished")
    expect(back).to_be_focused()
    assert Submission.objects.get(team__name="Keys").run.entry.score.value == 1
    page.context.close()

    page = site.page(browser, world.organiser)
    page.goto(world.round().get_absolute_url() + "ensembles/")
    for name in ("Keys", "Theirs"):
        press(page, "checkbox", name, "Space")
    expect(page.locator("#methods")).to_contain_text("2 members")
    press(page, "button", "Build the ensemble")
    page.wait_for_url("**/chores/*/")
    world.work()
    assert Ensemble.objects.get().members.count() == 2
    page.context.close()


def test_a_lesion_is_painted_with_keys_or_a_finger(serve, browser, world):
    desk = Desk(reading.open_study(world, "lesions"), reading.new_reader(world))
    page = serve("--web-only").page(browser, desk.user, viewport=PHONE, has_touch=True)
    page.goto(f"/c/tiny/reading/{desk.study.pk}/")
    at_case(page, desk, 1)
    # The brush is three pixels wide, and starts in the middle.
    tab_to(page, page.get_by_role("application", name="Photo"))
    for key in ("Shift+ArrowUp", "Space", "Shift+ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    at_case(page, desk, 2)
    expected = np.zeros((24, 32), bool)
    expected[6:9, 15:24] = True
    until(lambda: np.array_equal(stored(desk, 1), expected), 5)

    glass = page.context.new_cdp_session(page)

    def touch(kind, *pixels):
        places = [dict(zip("xy", page.evaluate(PLACE, each), strict=True)) for each in pixels]
        glass.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": places})

    def swipe(start, end):
        touch("Start", start), touch("Move", end), touch("End")

    swipe((4, 20), (12, 20))
    press(page, "button", "Paint with a finger")
    page.evaluate("scrollTo(0, 0)")
    # A pinch zooms, and leaves no paint.
    corner = page.evaluate(PLACE, (0, 0))
    touch("Start", (14, 14)), touch("Start", (14, 14), (20, 14))
    touch("Move", (10, 14), (24, 14)), touch("End")
    until(lambda: page.evaluate(PLACE, (0, 0)) != corner, 5)
    page.keyboard.press("z")
    swipe((4, 5), (12, 5))
    press(page, "button", "Done, go on")
    at_case(page, desk, 3)
    expect(page.locator("#saving")).to_have_text("All saved")
    expected = np.zeros((24, 32), bool)
    expected[4:7, 3:14] = True
    assert np.array_equal(stored(desk, 2), expected)
    page.context.close()
