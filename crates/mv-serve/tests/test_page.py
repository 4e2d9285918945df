"""The page's jobs, done in headless Chromium. With MULTIVERSE_TEST_SCREENSHOTS, each state is saved in that folder."""

import base64
import io
import os
import shutil
from pathlib import Path

import pytest
from conftest import ASK_TOKEN, MODEL, TOKEN
from PIL import ExifTags, Image, ImageFilter
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img/src=x/onerror=alert(1)>&amp;#?%"
PHONE = {"width": 340, "height": 700}
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=program, args=FLAGS + CAMERA)


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no rule of its own policy, and ask nothing of another host."""
    page = browser.new_page(viewport={"width": 1100, "height": 760})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: "//127.0.0.1:" not in request.url and faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def people(workshop, page):
    """The workshop, with the page open on a gallery of four people."""
    workshop.enrol_people()
    page.goto(f"{workshop.serve('people.gallery --photos people')}/#token={TOKEN}")
    expect(page.get_by_role("heading", name="Who is this?")).to_be_visible()
    return workshop


def look(page, state):
    """Checks that this state fits a phone's width, and saves its screenshots if they are wanted."""
    folder = os.environ.get("MULTIVERSE_TEST_SCREENSHOTS")
    for suffix, size in [("phone", PHONE), ("wide", page.viewport_size)]:
        page.set_viewport_size(size)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= size["width"], state
        if folder:
            page.screenshot(path=Path(folder) / f"{state}-{suffix}.png")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def choose(page, photo):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a photo")
    chooser.value.set_files(photo)


def tab_to(page, text):
    """Presses Tab until the control with this text or label has the focus."""
    for _ in range(40):
        page.keyboard.press("Tab")
        focused = page.evaluate("() => { const e = document.activeElement; return (e.labels?.[0] ?? e).textContent }")
        if focused.startswith(text):
            return
    raise AssertionError(f"the keyboard does not reach {text}")


def test_signing_in_and_a_token_that_only_asks(workshop, page):
    workshop.enrol_people()
    page.goto(workshop.serve("people.gallery"))
    expect(page.get_by_label("Token")).to_be_focused()
    look(page, "sign-in")
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("does not take this token")
    look(page, "refused")
    page.keyboard.type(f"{ASK_TOKEN}\n")
    choose(page, workshop.folder / "people/p2/1.png")
    expect(page.get_by_role("heading", name="p2")).to_be_visible()
    expect(page.get_by_role("navigation")).to_be_hidden()
    expect(page.get_by_label("Enrol as")).to_have_count(0)


def test_a_dropped_photo_gets_boxes_names_and_a_promise_and_one_face_is_enrolled(people, page):
    assert TOKEN not in page.url
    look(page, "identify")
    transfer = page.evaluate_handle(
        """(photo) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(atob(photo), (c) => c.charCodeAt(0))], "party.png"));
            return transfer;
        }""",
        base64.b64encode((people.folder / "party.png").read_bytes()).decode(),
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})
    expect(page.locator(".box")).to_have_text(["1. p1", "2. Unknown", "3. Unknown"])
    cards = page.locator("section.card")
    expect(cards.nth(0).get_by_role("row")).to_have_count(4)
    expect(cards.nth(2)).to_contain_text("too blurred")
    expect(page.get_by_text("of strangers are expected to get one")).to_be_visible()
    left, _, width, _ = people.run("identify people.gallery party.png --all-faces")["queries"][1]["box"]
    box, photo = page.locator(".box").nth(1).bounding_box(), page.locator(".photo img").bounding_box()
    scale = photo["width"] / 384
    assert (box["x"] - photo["x"], box["width"]) == pytest.approx((left * scale, width * scale), abs=1)

    cards.nth(1).get_by_label("Enrol as").fill(MARKUP)
    press(cards.nth(1), "Enrol")
    expect(cards.nth(1)).to_contain_text(f"Enrolled as {MARKUP}.")
    expect(page.locator("#size")).to_have_text("5 classes, 17 samples")
    look(page, "answers")
    assert people.run("identify people.gallery party.png#2")["queries"][0]["label"] == MARKUP

    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page.get_by_text("No photo")).to_be_visible()


@pytest.mark.parametrize("extension", ["png", "webp"])
def test_boxes_lie_on_their_faces_however_the_browser_turns_a_photo(people, page, extension):
    turned = people.folder / f"turned.{extension}"
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.open(people.folder / "party.png").save(turned, exif=exif, lossless=True)
    choose(page, turned)
    expect(page.locator(".box")).to_have_count(3)
    # The blurred face is the only one with no sharp step in brightness.
    blurred = page.locator("section.card").all_text_contents()
    place = next(number for number, text in enumerate(blurred) if "too blurred" in text)
    page.evaluate("() => document.querySelectorAll('.box').forEach((box) => box.remove())")
    shown = Image.open(io.BytesIO(page.locator(".photo img").screenshot())).convert("L")
    steps = [
        shown.crop((128 * n + 14, 14, 128 * n + 114, 44))
        .filter(ImageFilter.FIND_EDGES)
        .crop((1, 1, 99, 29))
        .getextrema()[1]
        for n in range(3)
    ]
    assert steps.index(min(steps)) == place


def test_an_empty_gallery_says_so_and_takes_its_first_photo(workshop, page):
    page.goto(f"{workshop.serve(f'new.gallery {MODEL}')}/#token={TOKEN}")
    for view in ["Classes", "Audit", "Identify"]:
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.get_by_role("link", name=view, exact=True)).to_have_attribute("aria-current", "page")
        expect(page.get_by_text("Nothing is enrolled yet.")).to_be_visible()
        look(page, f"empty-{view.lower()}")
    choose(page, workshop.folder / "visitor.png")
    page.get_by_label("Enrol as").fill("..")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Enrolled as ...")).to_be_visible()
    assert workshop.classes("new.gallery") == {"..": 1}


def test_the_camera_takes_a_photo_and_is_turned_off(people, page):
    for leave in [lambda: press(page, "Take the photo"), lambda: page.get_by_role("link", name="Audit").click()]:
        press(page, "Use the camera")
        expect(page.get_by_role("button", name="Take the photo")).to_be_focused()
        look(page, "camera")
        page.evaluate("() => { window.track = document.querySelector('video').srcObject.getTracks()[0] }")
        leave()
        expect(page.locator(".photo img").or_(page.get_by_role("heading", name="Audit"))).to_be_visible()
        assert page.evaluate("() => track.readyState") == "ended"


def test_busy_and_error_states(people, page):
    choose(page, people.folder / "nobody.png")
    expect(page.get_by_text("No face was found in this photo.")).to_be_visible()
    look(page, "no-face")
    choose(page, people.folder / "sface.onnx")
    expect(page.get_by_role("alert")).to_contain_text("sface.onnx cannot be used")
    look(page, "unreadable")

    held = []
    page.route("**/v1/identify?*", lambda route: held.append(route), times=1)
    choose(page, people.folder / "people/p3/0.png")
    expect(page.get_by_text("Looking at the photo")).to_be_visible()
    look(page, "busy")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    look(page, "unreachable")
    press(page, "Try again")
    expect(page.get_by_role("heading", name="p3")).to_be_visible()


def test_classes_are_searched_renamed_joined_and_removed_by_keyboard_alone(people, page):
    tab_to(page, "Classes")
    page.keyboard.press("Enter")
    expect(page.locator(".classes a")).to_have_count(4)
    look(page, "classes")
    tab_to(page, "Search by name")
    page.keyboard.type("P1")
    expect(page.locator(".classes a")).to_have_count(1)
    tab_to(page, "p1")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("Photo of p1")).to_have_count(4)
    look(page, "class")

    tab_to(page, "Rename or join")
    page.keyboard.press("Enter")
    page.keyboard.type("unknown\n")
    expect(page.get_by_role("alert")).to_contain_text("no word for a missing one")
    look(page, "rename-refused")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("Bob\n")
    expect(page.get_by_alt_text("Photo of Bob")).to_have_count(4)

    tab_to(page, "Rename or join")
    page.keyboard.press("Enter")
    page.keyboard.type("p2\n")
    expect(page.get_by_role("dialog", name="Join Bob to p2?")).to_be_visible()
    look(page, "join")
    tab_to(page, "Join")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("Photo of p2")).to_have_count(8)

    # Enter alone must not erase anything.
    tab_to(page, "Remove the class")
    page.keyboard.press("Enter")
    look(page, "remove")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert people.classes() == {"p0": 4, "p2": 8, "p3": 4}
    page.keyboard.press("Enter")
    tab_to(page, "Remove")
    page.keyboard.press("Enter")
    expect(page.locator(".classes a")).to_have_count(2)
    assert people.classes() == {"p0": 4, "p3": 4}


def test_a_sample_is_moved_and_then_put_right_from_the_audit(people, page):
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name="p0").click()
    press(page, "Remove p0/3.png")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_alt_text("Photo of p0")).to_have_count(3)
    press(page, "Move p0/1.png")
    page.keyboard.type("p3\n")
    expect(page.get_by_alt_text("Photo of p0")).to_have_count(2)
    assert people.classes() == {"p0": 2, "p1": 4, "p2": 4, "p3": 5}

    page.get_by_role("link", name="Audit").click()
    suspect = page.get_by_role("listitem").filter(has_text="p0/1.png is labelled p3")
    expect(suspect.get_by_role("img")).to_have_count(2)
    look(page, "audit")
    press(suspect, "Move")
    expect(page.get_by_label("To the class")).to_have_value("p0")
    page.keyboard.press("Enter")
    expect(suspect).to_contain_text("Moved to p0.")
    assert people.classes() == {"p0": 3, "p1": 4, "p2": 4, "p3": 4}


def test_a_long_list_of_classes_comes_in_pages(workshop, page):
    rows = [f"class {number:03},{number},{number % 7 + 1}" for number in range(70)]
    (workshop.folder / "rows.csv").write_text("\n".join(["label,u,v", *rows]))
    workshop.run("enrol vectors.gallery rows.csv")
    page.goto(f"{workshop.serve('vectors.gallery')}/#token={TOKEN}")
    expect(page.get_by_text("This gallery has no model for photos.")).to_be_visible()
    page.get_by_role("link", name="Classes").click()
    expect(page.locator(".classes a")).to_have_count(60)
    press(page, "Show more")
    expect(page.get_by_role("link", name="class 060")).to_be_focused()
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
    page.get_by_label("Search by name").fill("nobody")
    expect(page.get_by_text("No class has that in its name.")).to_be_visible()
