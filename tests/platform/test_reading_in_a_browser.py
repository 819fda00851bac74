import numpy as np
import pytest
from playwright.sync_api import expect

from snellen_platform.readers import reads
from snellen_platform.readers.desk import Answer, Desk
from snellen_platform.readers.models import Read

from tests.platform.reading import new_reader, open_study, true_grade
from tests.platform.site import until

pytestmark = pytest.mark.once

# Where the centre of one of the tiny photo's 32 by 24 pixels is on the screen.
PLACE = """([x, y]) => {
  const box = document.querySelector("#picture img").getBoundingClientRect();
  return [box.left + (x + 0.5) * box.width / 32, box.top + (y + 0.5) * box.height / 24];
}"""


def sit_down(serve, browser, world, task):
    desk = Desk(open_study(world, task), new_reader(world))
    page = serve("--web-only").page(browser, desk.user)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/c/tiny/reading/")
    page.get_by_role("link", name="Start").click()
    return desk, page


def at_case(page, desk, number):
    token = list(desk.cases)[number - 1]
    expect(page.locator(f"#picture img[src='{token}.png']")).to_be_visible()


def drag(page, *pixels):
    page.mouse.move(*page.evaluate(PLACE, pixels[0]))
    page.mouse.down()
    for pixel in pixels[1:]:
        page.mouse.move(*page.evaluate(PLACE, pixel))
    page.mouse.up()


def stored(desk, number):
    reader, case = desk.reader(), list(desk.cases.values())[number - 1]
    read = reader and reads.rows_of(reader).get(case)
    return reads.returned(read) if read else None


def test_grades_outlast_a_lost_connection_and_a_reload(serve, browser, world):
    desk, page = sit_down(serve, browser, world, "grading")
    grades = [true_grade(case) for case in desk.cases.values()]
    for number, grade in enumerate(grades, 1):
        at_case(page, desk, number)
        if number == 4:
            expect(page.locator("#saving")).to_have_text("All saved")
            page.route("**/*.json", lambda route: route.abort())
        if number == 7:
            expect(page.get_by_role("alert")).to_contain_text("3 answers are not saved yet")
            page.reload()
            at_case(page, desk, 7)
            expect(page.locator("#progress")).to_have_text("6 of 12 read")
            assert Read.objects.count() == 3
            page.unroute("**/*.json")
        page.keyboard.press(str(grade))
    expect(page.locator("#finished")).to_be_visible(timeout=20_000)
    assert [stored(desk, number) for number in range(1, 13)] == grades
    assert all(read.seconds > 0 for read in Read.objects.all())

    page.keyboard.press("ArrowLeft")
    at_case(page, desk, 11)
    expect(page.locator(".grade[aria-pressed=true]")).to_have_attribute(
        "data-value", str(grades[10])
    )
    page.keyboard.press(str(changed := (grades[10] + 1) % 3))
    until(lambda: stored(desk, 11) == changed)

    at_case(page, desk, 12)
    desk.save(list(desk.cases.values())[11], Answer(revision=2**52, seconds=1, value=2))
    page.keyboard.press("0")
    expect(page.get_by_role("alert")).to_contain_text("A newer answer, from another window")
    expect(page.locator(".grade[aria-pressed=true]")).to_have_attribute("data-value", "2")


def test_the_stored_mask_is_what_was_painted(serve, browser, world):
    desk, page = sit_down(serve, browser, world, "lesions")
    at_case(page, desk, 1)
    expect(page.get_by_role("heading", level=2)).to_have_text("Paint: Crack")
    page.keyboard.press("Enter")
    expect(page.locator("#painted")).to_contain_text("answer that there is none")
    expected = np.zeros((24, 32), bool)
    drag(page, (4, 5), (12, 5))
    expected[4:7, 3:14] = True
    drag(page, (20, 20), (25, 20))
    page.keyboard.press("Control+z")
    page.keyboard.press("e")
    drag(page, (8, 2), (8, 9))
    expected[:, 7:10] = False

    page.reload()
    at_case(page, desk, 1)
    expect(page.locator("#painted")).to_have_text("24 pixels painted.")
    page.mouse.move(*page.evaluate(PLACE, (20, 15)))
    before = page.evaluate(PLACE, (0, 0))
    page.mouse.wheel(0, -100)
    until(lambda: page.evaluate(PLACE, (0, 0)) != before)
    page.keyboard.press("[")
    page.keyboard.press("[")
    drag(page, (18, 12), (24, 12), (24, 17), (18, 17), (18, 12))
    page.keyboard.press("f")
    expected[12:18, 18:25] = True
    pen, (x, y) = page.context.new_cdp_session(page), page.evaluate(PLACE, (15, 20))
    for kind in ("mousePressed", "mouseReleased"):
        event = {"type": kind, "x": x, "y": y, "button": "left", "pointerType": "pen"}
        pen.send("Input.dispatchMouseEvent", event | {"clickCount": 1})
    expected[20, 15] = True
    alpha = page.evaluate(
        """() => [...document.querySelector("canvas").getContext("2d")
                 .getImageData(0, 0, 32, 24).data.filter((_, i) => i % 4 === 3)]"""
    )
    assert np.array_equal(np.reshape(alpha, (24, 32)) > 0, expected)

    page.keyboard.press("Enter")
    at_case(page, desk, 2)
    page.keyboard.press("n")
    at_case(page, desk, 3)
    drag(page, (5, 5))
    page.keyboard.press("Control+z")
    expect(page.locator("#saving")).to_have_text("All saved")
    assert np.array_equal(stored(desk, 1), expected)
    assert np.array_equal(stored(desk, 2), np.zeros((24, 32)))
    assert stored(desk, 3) is None


def test_a_number_is_typed(serve, browser, world):
    desk, page = sit_down(serve, browser, world, "refraction")
    at_case(page, desk, 1)
    page.keyboard.press("Enter")
    expect(page.locator("#fault")).to_contain_text("Type a number")
    page.keyboard.type("-3,25r\n")
    at_case(page, desk, 2)
    expect(page.get_by_role("button", name="Red-free")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#number")).to_have_value("-3.25")
    until(lambda: stored(desk, 1) == -3.25)
