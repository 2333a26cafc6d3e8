"""The page, in a real browser."""

import base64
import shutil

import pytest
from drawing import save
from playwright.sync_api import expect, sync_playwright
from serving import files_of, served

import wordground
from groundcore.corpus.folder import read_folder

QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET + FAKE_CAMERA)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("taught")


@pytest.fixture(scope="module")
def server(toy_run, toy_scene, data):
    with served(toy_run.checkpoint, "--frames", toy_scene, "--data", data) as client:
        yield client


@pytest.fixture
def page(browser, server, request):
    """It starts with nothing taught, and must fail nowhere and fetch from nowhere else."""
    page, faults = browser.new_page(**getattr(request, "param", {})), []
    page.on("pageerror", faults.append)
    page.on("request", lambda own: own.url.startswith((str(server.base_url), "data:")) or faults.append(own.url))
    page.goto(str(server.base_url))
    expect(page.locator("#strip button").first).to_be_visible()
    expect(page.locator("#frame-name")).not_to_be_empty()
    if "scene.png" not in page.inner_text("#frame-name"):  # opening it again would redraw it in mid-test
        page.locator("#strip button").first.click()
    expect(page.locator("#frame-name")).to_have_text("scene.png · 3 objects")
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    yield page
    page.close()
    for lesson in server.get("/state").json()["lessons"]:
        server.delete(f"/changes/{lesson['change']}")
    assert faults == []


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Enter")


def expect_found(page, number):
    expect(page.locator(f".object.found[data-object='{number}']")).to_be_visible()


def test_asking_replying_remembering_and_undoing(page, data):
    enter(page, "#request", "my ball")
    expect(page.locator("#question")).to_contain_text("I don't know “my”")
    enter(page, "#reply-text", "the blue one")
    expect_found(page, 3)
    page.click("#remember")
    expect(page.locator("#detail")).to_contain_text("my ball")
    assert [one.text for one in read_folder(data).descriptions] == ["my ball"]
    page.click("#undo")
    expect(page.locator("#status")).to_have_text("Not sure")
    expect(page.locator("#lessons li")).to_have_count(0)


def test_the_keyboard_alone_teaches_and_markup_stays_text(page):
    page.locator("[data-object='1']").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("<b>dax</b>\n")
    expect(page.locator("#lessons li button").first).to_have_text("<b>dax</b>")
    page.keyboard.press("Escape")
    page.locator("#suggest").focus()
    page.keyboard.type("/a dax\n")
    expect_found(page, 2)
    page.locator("#suggest").press("Control+z")
    expect(page.locator("#lessons li")).to_have_count(0)


@pytest.mark.parametrize("page", [{"viewport": {"width": 768, "height": 1024}, "has_touch": True}], indirect=True)
def test_correcting_on_a_tablet(page):
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 768
    page.tap("[data-object='2'] path")
    page.get_by_label("It is not: stick").tap()
    expect(page.locator("#lessons")).to_contain_text("this is not stick")
    enter(page, "#request", "the stick")
    expect(page.locator("#status")).to_have_text("Nothing fits")
    page.tap("#wrong")
    page.tap("[data-object='1'] path")
    expect(page.locator("#answer")).to_contain_text("red stick")


def test_mending_by_clicks(page):
    # In one step, since a redraw replaces the outlines.
    place = page.evaluate(
        "own => document.querySelector(own).getBoundingClientRect().toJSON()", "[data-object='3'] path"
    )
    page.click("[data-object='3'] path")
    page.click("#delete")
    expect(page.locator(".object")).to_have_count(2)
    page.click("[data-tool=new]")
    page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
    expect(page.locator(".object[aria-pressed=true]")).to_have_attribute("aria-label", "the blue ball")
    for count in (2, 3):
        page.click("#undo")
        expect(page.locator(".object")).to_have_count(count)


def test_frames_from_a_drop_the_camera_and_a_robot(page, server, tmp_path):
    dropped = {
        name: base64.b64encode(content).decode()
        for name, content in files_of(save(tmp_path / "drop.png", ("green", "ball"))).values()
    }
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of Object.entries(files))
                transfer.items.add(new File([Uint8Array.from(atob(text), one => one.charCodeAt())], name));
            return transfer;
        }""",
        dropped,
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": transfer})
    expect(page.locator("#frame-name")).to_have_text("drop.png · 1 object")
    page.set_input_files("#files", {"name": "bad.png", "mimeType": "image/png", "buffer": b"?"})
    expect(page.locator("#message")).to_contain_text("cannot be read")
    page.click("#camera")
    expect(page.locator("#camera")).to_have_text("Take the picture")
    page.click("#camera")
    expect(page.locator("#frame-name")).to_contain_text("photo.png")
    page.click("#live")
    server.post(
        "/frames",
        files=files_of(save(tmp_path / "live.png", ("red", "stick"), ("green", "ball"))),
        data={"stream": "wrist"},
    )
    expect(page.locator("#frame-name")).to_have_text("wrist · 2 objects")


def test_suggesting_training_and_saving(page, data, toy_scene):
    for count, (number, text) in enumerate({1: "a red wug", 2: "a blue dax"}.items(), 1):
        page.click(f"[data-object='{number}'] path")
        enter(page, "#saying", text)
        expect(page.locator("#lessons li")).to_have_count(count)
    page.keyboard.press("Escape")
    page.click("#suggest")
    expect(page.locator("#chosen")).to_be_visible()
    page.click("#train")
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#training-stage")).to_contain_text("Trained, in use")
    page.click("#save")
    expect(page.locator("#message")).to_contain_text("Saved as")
    saved = wordground.load(max(data.glob("*.ckpt"), key=lambda file: file.stat().st_mtime))
    assert "stick" not in saved.words()
    assert saved.find(toy_scene, "the dax").object == 2
