import base64
import csv
import io
import re
import shutil

import numpy as np
import pytest
from bs4 import BeautifulSoup
from drawing import COLOURS
from PIL import Image
from running import train

from wordground.report import curves, latent_map, words

MARKUP = '<img src=x onerror="alert(1)"></style><script>alert(2)</script> {{ 7 * 7 }}'
ODD_ITEM = '=ball, "odd" <b>'


def page_of(run):
    return BeautifulSoup((run.out / "report.html").read_bytes(), "html.parser")


def cards_of(page):
    return {card.h3.span.text: card for card in page.select(".word")}


def colour_of(thumbnail, page):
    """Name the colour in the middle of a thumbnail."""
    (content,) = re.findall(rf"\.{thumbnail['class'][1]} {{.*?base64,(.*?)\)", page.style.text)
    middle = np.asarray(Image.open(io.BytesIO(base64.b64decode(content))), dtype=float)[48, 48]
    return min(COLOURS, key=lambda name: np.abs(middle - COLOURS[name]).sum())


@pytest.fixture(scope="module")
def muddled(toys, tmp_path_factory):
    """The toys, with a red ball that is called green, among markup and Hindi; and a file that is no picture."""
    root = shutil.copytree(toys, tmp_path_factory.mktemp("muddled") / "toys")
    shutil.copytree(root / "red_ball_0", root / ODD_ITEM)
    (root / ODD_ITEM / "<i>notes.txt").touch()
    with (root / "descriptions.csv").open("a", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([(ODD_ITEM, f"a green ball {MARKUP}"), (ODD_ITEM, "green ball, हरी गेंद")])
    return root, train(root, root.parent / "run", "data.test_fraction=null")


def test_the_figures_stand_beside_chance_and_those_of_a_logistic_run(toys, toy_run, tmp_path):
    logistic = train(toys, tmp_path, "model=logistic")
    own, baseline = toy_run.metrics["figures"], logistic.metrics["figures"]
    shown = [[cell.text for cell in row.select("td")[2:]] for row in page_of(toy_run).select(".figures tr")[1:]]
    assert shown.pop(2) == [f"{own['choice']:.2f}", "", f"{own['choice_chance']:.2f}"]
    assert shown == [
        [f"{own[name]:.2f}", f"{baseline[name]:.2f}", f"{own[f'{name}_chance']:.2f}" if f"{name}_chance" in own else ""]
        for name in ("word_f1", "calibration_error", "retrieval")
    ]
    assert len(page_of(logistic).select(".map .thumb")) == 48


def test_each_word_shows_its_f1_and_pictures_of_its_meaning(toy_run):
    page = page_of(toy_run)
    cards, scores = cards_of(page), toy_run.metrics["word_f1"]["en"]
    assert {word: card.h3.b.text for word, card in cards.items()} == {word: f"F1 {scores[word]:.2f}" for word in scores}
    for colour in COLOURS.keys() & cards.keys():
        assert {colour_of(one, page) for one in cards[colour].select(".strip .thumb")} == {colour}
    assert "train/loss" in [chart.figcaption.text for chart in page.select(".chart")]


def test_text_stays_text_and_nothing_is_fetched(muddled):
    page = page_of(muddled[1])
    assert MARKUP in page.text
    assert "हरी गेंद" in page.text
    assert "<i>notes.txt" in page.select_one("#problems").text
    assert not page.select("script, img, link, [onerror]")
    assert set(re.findall(r"url\((\w+)", page.style.text)) == {"data"}


def test_a_mistake_shows_its_rows_and_the_line_that_mends_it(muddled, tmp_path):
    root, run = muddled
    cards = cards_of(page_of(run))
    mistakes = [cards[word].select_one(".mistake") for word in ("green", "red")]
    assert [row.text for row in mistakes[0].select(".rows th")] == ["row 74", "row 75"]
    lines = [mistake.select_one(".mend").text for mistake in mistakes]
    assert list(csv.reader(lines)) == [[f"./{ODD_ITEM}", "green", "false"], [f"./{ODD_ITEM}", "red", "true"]]

    mended = shutil.copytree(root, tmp_path / "toys")
    (mended / "labels.csv").write_text("\n".join(lines))
    cards = cards_of(page_of(train(mended, tmp_path / "run", "data.test_fraction=null")))
    assert cards["green"].select(".mistake") == cards["red"].select(".mistake") == []


def test_an_untested_run_says_so_and_what_is_shown_is_capped(own_toys, tmp_path, monkeypatch):
    with (own_toys / "descriptions.csv").open("a") as file:
        file.writelines(["red_ball_0,a red ball\n"] * 100 + ["red_ball_0,a vermilion ball\n"])
    monkeypatch.setattr(latent_map, "MOST_OBJECTS", 5)
    monkeypatch.setattr(words, "MOST_CARDS", 2)
    page = page_of(train(own_toys, tmp_path / "run", "data.test_fraction=0"))
    assert "Nothing was tested" in page.header.text
    assert not page.select(".figures, .word h3 b")
    assert "vermilion" in page.select_one("#problems").text
    assert page.style.text.count("base64") <= 5 + 2 * (words.EXAMPLES + words.MISTAKES)


def test_bayes_shows_its_clusters_sentences_and_chains(toys, tmp_path):
    page = page_of(train(toys, tmp_path, "model=bayes", "model.cue=none", "model.sweeps=10", "model.chains=2"))
    named = [(cluster.b.text, cluster.select(".thumb")) for cluster in page.select(".cluster") if cluster.b]
    coloured = {(word, colour_of(one, page)) for word, members in named if word in COLOURS for one in members}
    assert coloured == {(colour, colour) for colour in COLOURS}
    for example in page.select(".example"):
        assert example.select_one("mark.color").text in example.img["alt"]
    assert len(page.select(".example")) == 3
    assert [len(line["points"].split()) for line in page.select_one(".chart").select("polyline")] == [10, 10]


def test_a_resumed_runs_curve_joins_its_logs_even_if_one_was_cut_short(tmp_path):
    for version, text in ((9, "step,train/loss\n0,4\n1,9\n2"), (10, "step,train/loss\n1,2\n2,0\n3,nan\n")):
        (tmp_path / f"logs/version_{version}").mkdir(parents=True)
        (tmp_path / f"logs/version_{version}/metrics.csv").write_text(text)
    assert curves.logged_charts(tmp_path) == [("train/loss", ["0.0,0.0 50.0,50.0 100.0,100.0"], (0, 2), ("0", "4"))]
