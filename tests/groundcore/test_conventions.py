"""One frame, saved as each tool saves it, reads the same."""

import json

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from groundcore.corpus.folder import read_folder
from groundcore.corpus.items import find_pictures, lacking_views
from groundcore.errors import WordgroundError
from groundcore.vision.camera import Camera
from groundcore.vision.pictures import Picture
from groundcore.vision.view import View

RGB = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)
DEPTH = np.random.default_rng(1).integers(500, 900, size=(120, 160), dtype=np.uint16)
PLAIN = {"fx": 150, "fy": 151, "cx": 79.5, "cy": 59.5}
K = [150, 0, 79.5, 0, 151, 59.5, 0, 0, 1]


def lay_out(root, files):
    for name, content in {"camera.json": PLAIN, **files}.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".npy"):
            np.save(path, content)
        elif isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        elif content is not None:
            dump = json.dumps if name.endswith(".json") else yaml.safe_dump
            path.write_text(content if isinstance(content, str) else dump(content))


@pytest.mark.parametrize(
    ("colour", "depth"),
    [
        ("00000{}-color.png", "00000{}-depth.png"),
        ("x{}.rgb.png", "x{}.depth.png"),
        ("color_{}.png", "depth_{}.npy"),
        ("frame00{}.png", "depth00{}.png"),
        ("shot{}_Color.png", "shot{}_Depth.tiff"),
        ("colorImage{}.png", "depthImage0{}.png"),
        ("rgb/{}.png", "depth/{}.png"),
        ("color/image_{}.png", "aligned_depth_to_color/{}.png"),
        ("{}.png", "depth/{}.png"),
        ("taza ñ {}.png", "taza ñ {}_depth.png"),
    ],
)
def test_each_colour_file_gets_its_own_depth(tmp_path, colour, depth):
    for n in (1, 2):
        lay_out(tmp_path, {f"mug/{colour.format(n)}": RGB, f"mug/{depth.format(n)}": DEPTH + n})
    items, problems = find_pictures(tmp_path)
    assert (list(items), problems) == (["mug"], [])
    for n, picture in zip((1, 2), items["mug"], strict=True):
        assert picture == Picture.at(tmp_path / "mug" / colour.format(n))
        assert_allclose(picture.read().depth * 1000, DEPTH + n, rtol=1e-6)


def test_raw_aligned_depth_outranks_previews_and_is_never_a_view(tmp_path):
    others = {"m/1_depth.png": RGB, "m/1_depth_raw.png": DEPTH + 9, "m/1_depth_vis.png": RGB, "m/1_range.png": DEPTH}
    lay_out(tmp_path, {"m/1.png": RGB, "m/1_aligned_depth.npy": DEPTH[..., None], **others})
    items, problems = find_pictures(tmp_path)
    assert [one.depth.name for one in items["m"]] == ["1_aligned_depth.npy"]
    assert {problem.file for problem in problems} == {str(tmp_path / name) for name in others}
    with pytest.raises(WordgroundError, match="this is depth"):
        Picture.at(tmp_path / "m/1_depth_raw.png")


def test_names_that_only_look_like_conventions(tmp_path):
    files = ["mask/mask_7.png", "images/1.png", "rgb_keyboard/1.png", "cup/1.png", "cup/img_1.png"]
    lay_out(tmp_path, {**dict.fromkeys(files, RGB), "cup/1_depth.png": DEPTH})
    items, _ = find_pictures(tmp_path)
    assert {item: [bool(one.depth) for one in own] for item, own in items.items()} == {
        "mask": [False], "images": [False], "rgb_keyboard": [False], "cup": [True, False],
    }  # fmt: skip
    (lacking,) = lacking_views(items)
    assert lacking.file.endswith("img_1.png")
    assert "1_depth.png" in lacking.problem


@pytest.mark.parametrize(
    ("name", "content", "scale"),
    [
        ("camera_info.json", {"width": 160, "height": 120, "K": K, "D": [0] * 5, "binning_x": 0}, 1000),
        ("camera_info.yaml", yaml.safe_dump({"height": 120, "width": 160, "k": K}) + "---\n", 1000),
        ("camera.yml", {"image_width": 160, "image_height": 120, "camera_matrix": {"rows": 3, "data": K}}, 1000),
        ("intrinsics.json", {"fx": 150, "fy": 151, "ppx": 79.5, "ppy": 59.5, "depth_scale": 0.0005}, 2000),
        ("intrinsic.json", {"intrinsic_matrix": np.reshape(K, (3, 3)).T.ravel().tolist()}, 1000),
        ("scene_camera.json", {"0": {"cam_K": [9] * 9}, "7": {"cam_K": K, "depth_scale": 0.1}}, 10000),
        ("camera.json", {"color": PLAIN, "depth": {"fx": 99}, "depth_units": 0.00025}, 4000),
        ("camera.json", {"width": 640, "height": 480, "fx": 600, "fy": 604, "cx": 319.5, "cy": 239.5}, 1000),
        ("cam_K.txt", "1.5e+02 0 79.5\n0 151 59.5\n0 0 1\n", 1000),
        ("K.npy", np.reshape(K, (3, 3)), 1000),
        ("7_camera.json", PLAIN, 1000),
    ],
)
def test_camera_files(tmp_path, name, content, scale):
    lay_out(tmp_path, {"camera.json": None, name: content, "7.png": RGB, "7_depth.png": DEPTH})
    assert Picture.at(tmp_path / "7.png").read().camera.figures == pytest.approx((*PLAIN.values(), scale))


def test_files_named_outright(tmp_path):
    lay_out(tmp_path, {"a.png": RGB, "a_depth.png": DEPTH + 50, "z/b.npy": DEPTH, "z/c.yaml": PLAIN | {"fx": 140}})
    view = Picture.at(tmp_path / "a.png", tmp_path / "z/b.npy", tmp_path / "z/c.yaml").read()
    assert (view.camera.fx, view.depth.max()) == (140, pytest.approx(DEPTH.max() / 1000))


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ({"fx": 600, "fy": 600, "cx": 319.5, "cy": 239.5}, "another resolution"),
        ({"fx": 0.94, "fy": 1.25, "cx": 0.5, "cy": 0.5}, "fractions"),
        ({"fx": 900, "fy": 900, "cx": 640, "cy": 360, "width": 1280, "height": 720}, "another shape"),
        (PLAIN | {"depthScaleFactor": 4000}, "no setting"),
        (PLAIN | {"depth_units": 0.001, "depth_scale": 4000}, "disagree"),
        (PLAIN | {"worksapce": {}}, "Write 'workspace'"),
        (PLAIN | {"workspace": {"x": [1, 0]}}, "low end first"),
        (PLAIN | {"pose": np.diag([2, 1, 1, 1]).tolist()}, "4 x 4"),
    ],
)
def test_cameras_that_would_misplace_things(camera, cause):
    with pytest.raises(WordgroundError, match=cause):
        View(RGB, DEPTH, camera)


def test_a_crop_states_its_size_and_small_depth_is_enlarged():
    assert View(RGB, DEPTH, Camera(600, 600, 319.5, 239.5, size=(160, 120))).camera.cx == 319.5
    for camera in (PLAIN, Camera(75, 75.5, 39.5, 29.5)):
        view = View(RGB, DEPTH[::2, ::2], camera)
        assert view.camera == Camera(**PLAIN)
        assert_allclose(view.depth[::2, ::2] * 1000, DEPTH[::2, ::2], rtol=1e-6)


def test_no_reading():
    assert_array_equal(View(RGB, np.where(DEPTH > 600, np.uint16(65535), DEPTH), PLAIN).depth > 0, DEPTH <= 600)
    with pytest.raises(WordgroundError, match="no readings"):
        View(RGB, DEPTH * 0, PLAIN)


def test_items_named_by_their_files(tmp_path):
    files = ["images/a.png", "images/b.png", "pen.png", "cup_1.png", "cup_2.png"]
    sheet = "filename,caption\nimages\\a.png,a mug\nb.png,a box\npen,a pen\ncup,a cup\n"
    lay_out(tmp_path, {**dict.fromkeys(files, RGB), "descriptions.csv": sheet})
    corpus = read_folder(tmp_path)
    named = [[picture.path.name for picture in corpus.pictures[one.item]] for one in corpus.descriptions]
    assert named == [["a.png"], ["b.png"], ["pen.png"], ["cup_1.png", "cup_2.png"]]
    assert (len(corpus.pictures), corpus.problems) == (4, [])


@pytest.mark.parametrize(
    "name", ["ros_json", "ros_yaml", "realsense", "open3d", "other_size_stated", "depth_res", "rgb_depth_suffix",
             "color_depth_names", "sibling_folders", "flat", "scale_misspelt"],
)  # fmt: skip
def test_folders_as_labs_save_them(shared_data, name):
    (right,), (own,) = (read_folder(shared_data / "faults" / one).pictures["mug"] for one in ("right_camera", name))
    right, own = right.read(), own.read()
    assert own.camera.figures[:4] == pytest.approx(right.camera.figures[:4])
    assert np.median(np.abs(own.depth - right.depth)) < 0.002


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bop_scale", "write 10000 "),
        ("unquoted_comma", "row 2: 'red' is not a language"),
        ("mixed_utf8_1252", "mixes UTF-8"),
        ("cp1251", "another alphabet"),
    ],
)
def test_folders_that_cannot_be_read_rightly(shared_data, name, cause):
    with pytest.raises(WordgroundError, match=cause):
        read_folder(shared_data / "faults" / name)


def test_other_headers(shared_data):
    for name, language in (("image_caption", "en"), ("item_is_file", "en"), ("lang_header", "es")):
        corpus = read_folder(shared_data / "faults" / name)
        (description,) = corpus.descriptions
        assert (len(corpus.pictures[description.item]), description.language) == (1, language)
