import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pytest
from drawing import draw
from fastapi.testclient import TestClient
from PIL import Image
from running import answers
from serving import files_of, served

import wordground
from groundcore.corpus.folder import read_folder
from wordground.server.app import make_app
from wordground.server.session import Session


@pytest.fixture
def start(toy_run, tmp_path):
    def start(token=None, host="localhost"):
        session = Session(wordground.load(toy_run.checkpoint), tmp_path / "data", {})
        return TestClient(make_app(session, token), f"http://{host}")

    return start


@pytest.fixture
def client(start, toy_scene):
    client = start()
    assert [one["object"] for one in client.post("/frames", files=files_of(toy_scene)).json()["objects"]] == [1, 2, 3]
    return client


def ask(client, route, **body):
    response = client.post(f"/frames/latest/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def said(folder):
    return [one.text for one in read_folder(folder).descriptions]


def test_the_answers_are_the_command_line_s(client, toy_run, toy_scene):
    def plain(lines):
        return [{**line, "image": "scene.png"} for line in lines]

    command = [toy_run.checkpoint, toy_scene]
    assert ask(client, "describe") == plain(answers("describe", *command))
    assert ask(client, "refer") == plain(answers("refer", *command))
    assert [ask(client, "find", text="the ball")] == plain(answers("find", *command, "the ball"))
    assert [ask(client, "reply", text="the ball", replies=["no"])] == plain(
        answers("find", *command, "the ball", "--reply", "no")
    )
    line = ask(client, "find", text="the stick", mask=True, points=True)
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(line["mask"]))))
    assert np.array_equal(pixels, np.asarray(Image.open(toy_scene.with_stem("scene_mask"))) == 2)
    assert np.mean(line["points"], axis=0) == pytest.approx(line["centroid"], abs=0.001)
    assert "/frames/{frame}/teach" in client.get("/openapi.json").json()["paths"]


def test_find_takes_a_query_in_place_of_text(client):
    query = {"steps": [{"action": "give", "target": {"description": "red ball"}}]}
    line = ask(client, "find", query=query)
    assert (line["status"], line["object"], line["action"]) == ("found", 1, "give")
    for body in ({}, {"text": "a ball", "query": query}, {"query": {"intent": "order"}}):
        assert client.post("/frames/latest/find", json=body).status_code == 422
    assert "Mention" in client.get("/openapi.json").json()["components"]["schemas"]


def test_teaching_is_back_after_a_kill(toy_run, toy_scene, tmp_path, start):
    with served(toy_run.checkpoint, "--data", tmp_path / "data") as first:
        frame = first.post("/frames", files=files_of(toy_scene)).json()["frame"]
        assert ask(first, "teach", text="my ball", replies=["the red one"])["new_words"] == ["my ball"]
    assert answers("check", tmp_path / "data", "--out", tmp_path / "check.html") == []
    assert start().post(f"/frames/{frame}/find", json={"text": "my ball"}).json()["objects"] == [1]


def test_two_people_teach_at_once_and_each_undoes_their_own(client, tmp_path):
    texts = [f"a dax{letter}" for letter in "abcdefgh"]
    with ThreadPoolExecutor(4) as pool:
        changes = list(pool.map(lambda text: ask(client, "teach", text=text, object=2)["change"], texts))
    assert client.delete(f"/changes/{changes[2]}").status_code == 200
    assert sorted(said(tmp_path / "data")) == texts[:2] + texts[3:]
    assert [ask(client, "find", text=text)["status"] for text in texts[1:3]] == ["found", "unsure"]
    assert client.delete(f"/changes/{changes[2]}").status_code == 404


def test_undoing_the_last_row_keeps_the_frame(client, start):
    change = ask(client, "teach", text="a dax", object=2)["change"]
    later = start()
    (frame,) = later.get("/state").json()["frames"]
    later.delete(f"/changes/{change}")
    assert later.post(f"/frames/{frame['frame']}/teach", json={"text": "a wug", "at": [120, 24]}).json()["object"] == 3


@pytest.mark.parametrize("saved_as", ["cp1252", "utf-16", "xlsx"])
def test_a_sheet_that_excel_saved_in_between(client, tmp_path, saved_as):
    ask(client, "teach", text="a dax", object=2)
    sheet, (row,) = tmp_path / "data/descriptions.csv", read_folder(tmp_path / "data").descriptions
    rows = [["Our words"], ["Text", "Item", "Who", "X", "Y"], ["a piñata; small", row.item, "José", *map(int, row.at)]]
    if saved_as == "xlsx":
        book = openpyxl.Workbook()
        list(map(book.active.append, rows))
        book.save(sheet.with_suffix(".xlsx"))
        sheet.unlink()
    else:
        sheet.write_text("".join(";".join(f'"{cell}"' for cell in own) + "\r\n" for own in rows), saved_as, newline="")
    assert ask(client, "find", text="a piñata")["objects"] == [2]
    ask(client, "teach", text='=लाल, "wug"', object=1)
    assert said(tmp_path / "data") == ["a piñata; small", '\'=लाल, "wug"']
    assert all(word in sheet.read_text("utf-8-sig") for word in ("Our words", "José"))


def test_what_cannot_be_taught_is_not_written(client, tmp_path):
    for body in (
        {"text": "a dax", "object": 9},
        {"text": "?!", "object": 1},
        {"text": "a dax", "at": [-5, 0]},
        {"text": "a dax", "object": 1, "language": "../x"},
    ):
        assert client.post("/frames/latest/teach", json=body).status_code == 400
    assert not list(tmp_path.glob("data/[!.]*"))


def test_a_mend_is_kept_and_can_be_undone(client, start, toy_scene):
    change = ask(client, "mend", action="add", object=1, at=[72, 24])["change"]
    assert [one["object"] for one in start().post("/frames", files=files_of(toy_scene)).json()["objects"]] == [1, 3]
    client.delete(f"/changes/{change}")
    ask(client, "teach", text="a dax", object=2)
    assert "would be about nothing" in client.post("/frames/latest/mend", json={"action": "delete", "object": 2}).text
    assert len(client.get("/frames/latest").json()["objects"]) == 3


def test_a_stream_is_watched(client, toy_scene):
    statuses = []
    for _ in range(3):
        client.post("/frames", files=files_of(toy_scene), data={"stream": "wrist"})
        statuses.append(ask(client, "find", text="the stick")["status"])
    assert statuses == ["unsure", "unsure", "found"]


def png(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"colour": ("../../x.png", b"not a picture")}, 400, "colour.png: cannot be read"),
        ({"colour": None}, 422, "colour: Field required"),
        ({"camera": None}, 400, "depth needs a camera"),
        ({"camera": ("c.json", b"{")}, 400, "camera.json: cannot be read"),
        ({"camera": (None, json.dumps({"fx": 1}))}, 400, "lacks fy"),
        ({"depth": ("d.png", png(draw()[0]))}, 400, "the depth is"),
    ],
)
def test_bad_uploads(client, toy_scene, change, status, cause):
    response = client.post("/frames", files={role: one for role, one in (files_of(toy_scene) | change).items() if one})
    assert response.status_code == status
    assert response.json()["error"].count(cause) == 1
    assert "/tmp" not in response.text


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        ("/frames/latest/find", {"json": {"text": "a ball"}, "headers": {"origin": "http://localhost"}}, 200),
        ("/frames/latest/find", {"json": {"text": "a ball"}, "headers": {"origin": "http://localhost:9"}}, 403),
        ("/frames/latest/find", {"json": {"text": "a ball"}, "headers": {"origin": "null"}}, 403),
        ("/frames/latest/find", {"json": {"text": "a ball"}, "headers": {"host": "localhost.example"}}, 403),
        ("/frames/latest/find", {"json": {"text": "a ball"}, "headers": {"sec-fetch-site": "cross-site"}}, 403),
        ("/frames/latest/find", {"json": {"text": "a ball", "path": "x.png"}}, 422),
        ("/frames/latest/find", {"json": {"text": "a ball", "risk": 7}}, 400),
        ("/frames/latest/find", {"json": {"text": "ball " * 500}}, 400),
        ("/frames/latest/find", {"json": {"text": "ball " * 50_000}}, 413),
        (
            "/frames/latest/find",
            {"content": rb'{"text": "a \ud800"}', "headers": {"content-type": "application/json"}},
            422,
        ),
        ("/frames/scene.png/find", {"json": {"text": "a ball"}}, 404),
        ("/train", {}, 400),
    ],
)
def test_refusals(client, path, options, status):
    response = client.post(path, **options)
    assert (response.status_code, "error" in response.json()) == (status, status != 200)


def test_another_address_needs_the_token(start):
    client = start("secret", "robot.lab")
    assert [client.get(path).status_code for path in ("/", "/state", "/openapi.json", "/?token=guess")] == [401] * 4
    assert client.get("/state", headers={"authorization": "Bearer secret"}).status_code == 200
    assert client.get("/?token=secret").url.query == b""
    assert client.get("/state").status_code == 200
