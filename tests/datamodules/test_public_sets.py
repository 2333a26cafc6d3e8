from collections import Counter

import pytest
from drawing import save

from datamodules.umbc import UmbcData
from datamodules.uw_rgbd import UwData
from groundcore.corpus.folder import read_folder
from groundcore.vision.features import Recipe

RECIPE = Recipe(("palette", "extents"))


def test_umbc_has_its_published_counts(shared_data):
    corpus = UmbcData(shared_data / "umbc", ["en", "Spanish", "hi"], recipe=RECIPE).read()
    assert (len(corpus.pictures), sum(map(len, corpus.pictures.values()))) == (72, 288)
    assert Counter(one.language for one in corpus.descriptions) == {"en": 6045, "es": 5104, "hi": 5735}
    assert {one.item for one in corpus.descriptions} == corpus.pictures.keys()


def test_a_quarter_of_umbc_is_one_object_of_each_class(shared_data):
    data = UmbcData(shared_data / "umbc", recipe=RECIPE, test_fraction=0.25)
    data.setup()
    assert list(Counter(item.split("/")[0] for item in data.splits()[0].test).values()) == [1] * 18


def test_uw_says_what_has_no_pictures_and_measures_an_apple(shared_data):
    data = UwData(shared_data / "uw", recipe=RECIPE)
    data.setup()
    assert (len(data.seen), len(data.corpus.descriptions)) == (13, 7455)
    assert any(one.problem.startswith("287 described objects have no pictures") for one in data.corpus.problems)
    _, apple = data.seen["apple/apple_1"][0]
    assert 0.06 < apple.blocks["extents"][0, 2].exp() < 0.10
    assert apple.centroids[0, :2].abs().max() < 0.15  # the turntable is in the middle of the frame


def test_gre3d7_is_a_data_folder_with_a_key(shared_data):
    corpus = read_folder(shared_data / "gre3d7")
    assert (len(corpus.pictures), len(corpus.descriptions), corpus.problems) == (64, 4480, [])
    assert [one[:2] for one in corpus.key] == [one[:2] for one in corpus.descriptions]


@pytest.fixture
def turntable(tmp_path):
    """The UW layout, with twenty frames of one object."""
    folder, conf = tmp_path / "rgbd-dataset/ball/ball_1", tmp_path / "conf_files/UW_english"
    for frame in range(20):
        save(folder / f"ball_1_1_{frame}_crop.png", ("red", "ball"), depth=False)
        for name, text in {"depthcrop.png": "", "maskcrop.png": "", "loc.txt": "300,200\n"}.items():
            (folder / f"ball_1_1_{frame}_{name}").write_text(text)
    conf.mkdir(parents=True)
    (conf / "UW_document_per_instance_english.conf").write_text("ball/ball_1,a ball, red\n")
    return tmp_path


def test_uw_takes_a_seeded_handful_of_views(turntable):
    def views(**settings):
        return UwData(turntable, recipe=RECIPE, **settings).read().pictures["ball/ball_1"]

    assert views() == views() != views(seed=1)
    assert [len(set(chosen)) for chosen in (views(), views(views=99), views(views=None))] == [5, 20, 20]


def test_uw_keeps_its_depth_under_any_top_folder_and_with_no_corners(turntable):
    for corner in (turntable / "rgbd-dataset").rename(turntable / "rgbd-dataset_eval").rglob("*loc.txt"):
        corner.unlink()
    pictures = UwData(turntable, views=None, recipe=RECIPE).read().pictures["ball/ball_1"]
    assert [(one.has_depth, one.camera.cx) for one in pictures] == [(True, 23.5)] * 20


def test_uw_lists_the_frames_that_it_cannot_use(turntable):
    (turntable / "rgbd-dataset/ball/ball_1/ball_1_1_0_maskcrop.png").unlink()
    (turntable / "rgbd-dataset/ball/ball_1/ball_1_1_1_loc.txt").write_text("?")
    corpus = UwData(turntable, views=None, recipe=RECIPE).read()
    assert (len(corpus.pictures["ball/ball_1"]), len(corpus.problems)) == (18, 2)
    assert corpus.descriptions[0].text == "a ball, red"
