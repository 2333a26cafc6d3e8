import json
import unicodedata

import pytest
from drawing import save

from groundcore.corpus.folder import read_folder
from groundcore.errors import WordgroundError

KEY = {"item": "mug", "text": "red", "target": 1, "resolvable": True, "words": []}


@pytest.fixture
def read(tmp_path):
    def read(descriptions="item,text\nmug,red\n", items=("mug",), files=None, language="en"):
        for item in items:
            save(tmp_path / item / "1.png", ("red", "ball"), depth=False)
        for name, text in {"descriptions.csv": descriptions, **(files or {})}.items():
            (tmp_path / name).write_text(text, "utf-8")
        return read_folder(tmp_path, language)

    return read


def test_rows_keep_their_numbers_and_languages_and_skipped_ones_are_listed(read):
    corpus = read("item,text,language\nmug,red,EN\n\nmug,rojo,\n,blue,\nmug,👍,\nmug,लाल,Hindi\n", language="es")
    assert [one[:4] for one in corpus.descriptions] == [
        ("mug", "red", "en", 2),
        ("mug", "rojo", "es", 4),
        ("mug", "लाल", "hi", 7),
    ]
    assert [one.problem for one in corpus.problems] == ["row 5 has no item", "row 6 has no words"]


@pytest.mark.parametrize(
    ("typed", "folders", "item"),
    [
        ("7", ["007"], "007"),
        ("7", ["007", "7"], "7"),
        ("7", ["007", "07"], "7"),
        ("Mug", ["mug"], "mug"),
        ("cups\\mug", ["cups/mug"], "cups/mug"),
        ("café", [unicodedata.normalize("NFD", "café")], "café"),
    ],
)
def test_a_name_means_a_folder_if_it_can_mean_only_one(read, typed, folders, item):
    files = {"labels.csv": f"item,word,true\n{typed},red,true", "key.jsonl": json.dumps(KEY | {"item": typed})}
    corpus = read(f"item,text\n{typed},red\n", folders, files)
    assert corpus.descriptions[0].item == corpus.corrections[0].item == corpus.key[0].item == item
    assert (item in corpus.pictures) == (folders != ["007", "07"])


def test_clutter_is_passed_over_and_other_strays_are_listed(read, tmp_path):
    clutter = ["mug/.DS_Store", "mug/Thumbs.db", "mug/._1.png", "._descriptions.csv", "~$descriptions.xlsx"]
    strays = ["mug/2.heic", "mug/3_mask.png", "mug.jpg"]
    corpus = read(files=dict.fromkeys(clutter + strays, "?"))
    assert [picture.path for picture in corpus.pictures["mug"]] == [tmp_path / "mug" / "1.png"]
    assert [one.file for one in corpus.problems] == [str(tmp_path / name) for name in strays]


def test_a_link_back_up_the_tree_is_not_followed(read, tmp_path):
    (tmp_path / "mug").mkdir()
    (tmp_path / "mug" / "all").symlink_to(tmp_path)
    assert list(read().pictures) == ["mug"]


@pytest.mark.parametrize(
    "labels",
    [
        "item,word,true\nmug,red,true\nmug,blue,false\n",
        "item,word,true|false\nmug,red,TRUE\nmug,blue,FALSE\n",
        "Word;Item;Verdict\nred;mug;yes\nblue;mug;no\n",
        "id,item,word,true\n0,mug,red,1\n1,mug,blue,0\n",
        "mug,red,true\nmug,blue,false\n",
        "mug;red;true\nmug;blue;false\n",
    ],
)
def test_corrections(read, labels):
    assert [one[:3] for one in read(files={"labels.csv": labels}).corrections] == [
        ("mug", "red", True),
        ("mug", "blue", False),
    ]


def test_the_key_may_come_from_windows(read):
    line = json.dumps(KEY | {"fold": 2, "words": [{"start": 0, "end": 3, "modality": "color", "objects": [1]}]})
    assert read(files={"key.jsonl": f"\ufeff{line}\r\n\r\n"}).key == [("mug", "red", 1, True, ((0, 3, "color", (1,)),))]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("descriptions.csv", "item,text\n", "there are no descriptions"),
        ("descriptions.csv", "item,text\nmug," + "a" * 2001, "row 2: the text has 2,001 characters"),
        ("descriptions.csv", "item,text,language\nmug,a cup, with a handle", "row 2: 'with a handle' is not a lang"),
        ("descriptions.xlsx", "", "both descriptions.csv and descriptions.xlsx"),
        ("labels.csv", "item,word,true\nmug,red,maybe", "labels.csv, row 2: .* true or false"),
        ("labels.csv", "item,word,true\nmug,,true", "labels.csv, row 2"),
        ("labels.csv", "id,item,word,ok\n1,mug,red,false", "labels.csv: it is not clear which column"),
        ("key.jsonl", "\n{}", "key.jsonl, line 2"),
        ("key.jsonl", json.dumps(KEY | {"target": "1"}), "target must be"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(read, name, text, message):
    with pytest.raises(WordgroundError, match=message):
        read(files={name: text})
