import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from drawing import save
from running import answers, cli, refusal, train


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def items_on(sheet):
    return {item.h3.text: item for item in BeautifulSoup(Path(sheet).read_bytes(), "html.parser").select(".item")}


def test_a_sound_folder_gives_no_lines_and_a_sheet_of_every_item(toys):
    status, out, err = cli("check", toys, "--json")
    assert (status, out, err.split()[-1]) == (0, "", "check.html")
    items = items_on("check.html")
    assert len(items) == 24
    assert [len(items["red_ball_0"].select(part)) for part in ("img[src^='data:']", ".rows tr")] == [2, 3]


def test_the_problems_are_those_that_training_meets(own_toys, tmp_path):
    (own_toys / "yellow_stick_2" / "2.png").write_bytes(b"\x89PNG")
    save(own_toys / "blue_ball_0" / "empty.png")
    save(own_toys / "undescribed" / "1.png", ("red", "ball"), ("blue", "ball"))
    with (own_toys / "descriptions.csv").open("a") as file:
        file.write("red_ball_0,\nunseen,a <script>mug</script>\n")
    problems = answers("check", own_toys, "--out", "sheets/toys.html")
    assert len(problems) == 5
    assert problems == train(own_toys, tmp_path / "run", "data.test_fraction=0").metrics["problems"]
    items = items_on("sheets/toys.html")
    assert set(list(items)[:4]) == {"yellow_stick_2", "blue_ball_0", "undescribed", "unseen"}
    assert "2 objects" in items["undescribed"].text
    assert "a <script>mug</script>" in items["unseen"].text


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("descriptions.csv", "item,text\nred_ball_0,red, round\n", "row 2: there are more cells"),
        ("descriptions.csv", "item,text\nred_ball_0,this is it\n", "there is no word to learn"),
        ("labels.csv", "item,word,true\nred_ball_0,red,maybe\n", "row 2: a correction is"),
    ],
)
def test_what_would_stop_training_is_listed_first_and_ends_as_bad_input(own_toys, name, content, problem):
    (own_toys / name).write_text(content)
    status, out, err = cli("check", own_toys, "--json")
    first = json.loads(out.splitlines()[0])
    assert (status, first["file"], first["problem"][: len(problem)]) == (2, str(own_toys / name), problem)
    assert problem in err
    assert len(items_on("check.html")) == 24


def test_a_read_only_folder_is_left_alone(own_toys, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(own_toys)
    own_toys.chmod(0o555)
    status, _, err = cli("check", ".")
    own_toys.chmod(0o755)
    (sheet,) = tmp_path.rglob("check.html")
    assert (status, own_toys in sheet.parents, str(sheet) in err) == (0, False, True)


def test_a_missing_folder_and_a_sheet_in_place_of_the_data_are_refused(own_toys):
    assert "no such folder" in refusal("check", "nowhere")
    assert "already exists" in refusal("check", own_toys, "--out", own_toys / "descriptions.csv")
