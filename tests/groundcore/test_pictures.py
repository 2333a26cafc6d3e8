import json
import struct
import zlib

import numpy as np
import pytest
from drawing import CAMERA, draw, save
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from groundcore.errors import WordgroundError
from groundcore.vision.camera import Camera
from groundcore.vision.objects import object_mask
from groundcore.vision.pictures import Picture
from groundcore.vision.view import MAX_OBJECTS, View

THINGS = [("red", "ball"), ("blue", "stick")]
RGB, DEPTH, MASK = draw(*THINGS)
QUARTER_TURNS = {3: 2, 6: 1, 8: 3}  # anticlockwise, from upright to stored, by EXIF orientation


def read(folder, files):
    """Save images, arrays or bytes under their names, and read the first as a picture."""
    (folder / "camera.json").write_text(json.dumps(CAMERA))
    for name, content in files.items():
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        elif name.endswith(".npy"):
            np.save(folder / name, content)
        else:
            image = Image.fromarray(content) if isinstance(content, np.ndarray) else content
            image.save(folder / name, exif=image.getexif(), quality=100, subsampling=0)
    return Picture.at(folder / next(iter(files))).read()


def turned(pixels, orientation):
    image = Image.fromarray(np.rot90(pixels, QUARTER_TURNS[orientation]))
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return image


def paletted(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.ravel(palette).tolist())
    return image


def png_header(width, height):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT")
    )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("v.JPG", RGB, RGB),
        ("v.jpg", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("v.tiff", RGB, RGB),
        ("v.png", Image.fromarray(RGB).quantize(), RGB),
        ("v.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("v.png", RGB[..., 0], RGB[..., [0, 0, 0]]),
        ("v.png", RGB[..., 0].astype(np.uint16) * 257, RGB[..., [0, 0, 0]]),
        *(("v.jpg", turned(RGB, orientation), RGB) for orientation in QUARTER_TURNS),
    ],
)
def test_colour_files(tmp_path, name, content, expected):
    assert_allclose(read(tmp_path, {name: content}).rgb.astype(int), expected, atol=5)


def test_without_mask_or_depth_the_object_is_what_is_not_black_or_transparent(tmp_path):
    black_on_nothing = np.dstack([np.zeros_like(RGB), (MASK > 0) * np.uint8(255)])
    for pixels in (RGB, black_on_nothing):
        assert_array_equal(object_mask(read(tmp_path, {"v.png": pixels})), MASK > 0)


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (MASK * 40, [0, 40, 80]),
        (MASK.astype(np.uint16) * 1000, [0, 1000, 2000]),
        (MASK > 0, [0, 1, 1]),
        (Image.fromarray(MASK * 40).convert("RGB"), [0, 40, 80]),
        (Image.fromarray(MASK * 40).convert("LA"), [0, 40, 80]),
        (np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0)], np.uint8)[MASK], [0, 1, 2]),
        (paletted(MASK, [(0, 0, 0), (128, 0, 0), (0, 128, 0)]), [0, 1, 2]),
        (paletted(2 - MASK, [(80, 80, 80), (40, 40, 40), (0, 0, 0)]), [0, 40, 80]),
        (paletted(MASK == 0, [(255, 255, 255), (0, 0, 0)]), [0, 255, 255]),
    ],
)
def test_mask_files(tmp_path, content, ids):
    assert_array_equal(read(tmp_path, {"v.png": RGB, "V_Mask.PNG": content}).mask, np.take(ids, MASK))


@pytest.mark.parametrize("suffix", ["png", "npy", "tiff"])
def test_depth_files(tmp_path, suffix):
    stored = np.where(MASK, DEPTH, 0) if suffix == "png" else np.where(MASK, DEPTH / 1000, np.nan).astype(np.float32)
    view = read(tmp_path, {"v.png": RGB, f"v_depth.{suffix}": stored})
    assert_allclose(view.depth, DEPTH * (MASK > 0) / 1000, rtol=1e-6)


def test_a_turned_photo_goes_with_companions_that_are_upright_or_turned_alike(tmp_path):
    view = read(tmp_path, {"v.jpg": turned(RGB, 6), "v_depth.png": DEPTH, "v_mask.png": turned(MASK, 6)})
    assert_array_equal(view.mask, MASK)
    assert_allclose(view.depth * 1000, DEPTH, rtol=1e-6)


@pytest.mark.parametrize("orientation", QUARTER_TURNS)
@pytest.mark.parametrize(("name", "values"), [("v_depth.png", DEPTH), ("v_depth.npy", DEPTH), ("v_mask.png", MASK)])
def test_a_turned_photo_with_an_untagged_companion_of_its_stored_size_is_refused(tmp_path, orientation, name, values):
    with pytest.raises(WordgroundError, match=f"EXIF .* {name}"):
        read(tmp_path, {"v.jpg": turned(RGB, orientation), name: np.rot90(values, QUARTER_TURNS[orientation])})


def test_a_photo_turned_by_xmp_is_treated_as_one_turned_by_exif(tmp_path):
    Image.fromarray(np.rot90(RGB, 2)).save(photo := tmp_path / "photo.jpg", xmp=b'<x tiff:Orientation="3"/>')
    with pytest.raises(WordgroundError, match="may not line up"):
        read(tmp_path, {"v.jpg": photo.read_bytes(), "v_mask.png": np.rot90(MASK, 2)})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.png", b"", "v.png: cannot be read"),
        ("v.png", png_header(8_000, 7_000), "8000 x 7000.* 50,000,000 pixels"),
        ("v.png", png_header(12_000, 12_000), "50,000,000 pixels"),
        ("v.png", png_header(90_000, 90_000), "50,000,000 pixels"),
        ("v_depth.png", (DEPTH // 8).astype(np.uint8), "depth is 8-bit"),
        ("v_depth.png", RGB, "depth is 8-bit or coloured"),
        ("v_depth.png", DEPTH[:, ::2], "depth is 48 x 48 but the picture is 96 x 48"),
        ("v_depth.png", DEPTH * 50, "50 m away. Set depth_scale"),
        ("v_depth.npy", DEPTH.astype(float), "must be in metres"),
        ("v_depth.npy", np.array([{}]), "v_depth.npy: cannot be read"),
        ("v_mask.jpg", MASK * 100, "v_mask.jpg: JPEG"),
        ("v_mask.png", Image.fromarray(MASK * 100).rotate(5, Image.Resampling.BILINEAR), "soft edges"),
        ("v_mask.npy", np.where(MASK, np.inf, 0), "whole numbers"),
        ("v_mask.npy", np.dstack([MASK, MASK]), "mask must be a height x width array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(WordgroundError, match=message):
        read(tmp_path, {"v.png": RGB, name: content})


def test_the_most_objects():
    def tiles(count):
        return View(np.zeros((2, 2 * count, 3), np.uint8), mask=np.kron(np.arange(1, count + 1), np.ones((2, 2))))

    assert tiles(MAX_OBJECTS).mask.max() == MAX_OBJECTS
    with pytest.raises(WordgroundError, match="201 objects"):
        tiles(MAX_OBJECTS + 1)


@given(st.sampled_from(["png", "jpg"]), st.floats(0, 1), st.binary(max_size=3), st.booleans())
def test_a_damaged_picture_is_read_or_refused_by_name(tmp_path_factory, suffix, where, noise, cut):
    path = save(tmp_path_factory.mktemp("damaged") / f"v.{suffix}", *THINGS, depth=False)
    whole = path.read_bytes()
    place = int(where * len(whole))
    path.write_bytes(whole[:place] + noise + (b"" if cut else whole[place + len(noise) :]))
    try:
        assert Picture.at(path).read().rgb.dtype == np.uint8
    except WordgroundError as error:
        assert str(error).startswith(str(path))


def test_the_nearest_camera_applies_and_depth_needs_one(tmp_path):
    path = save(tmp_path / "mug" / "v.png", *THINGS)
    (tmp_path / "camera.json").write_text(json.dumps(CAMERA | {"depth_scale": 2000}), "utf-16")
    assert Picture.at(path).read().depth.max() == 1
    (tmp_path / "mug" / "camera.json").unlink()
    assert Picture.at(path).read().depth.max() == 0.5
    (tmp_path / "camera.json").unlink()
    with pytest.raises(WordgroundError, match=r"write a camera.json .*fx"):
        Picture.at(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{fx: 525}", "cannot be read"),
        ('{"fx": 525}', "lacks fy, cx, cy"),
        ("[[1, 2], [3]]", "must be the matrix"),
        (json.dumps(CAMERA | {"fx": "525"}), "fx must be a number"),
        (json.dumps(CAMERA | {"fx": True}), "fx must be a number"),
        (json.dumps(CAMERA | {"fy": 0}), "above zero"),
        (json.dumps(CAMERA | {"depth_scale": 0.1}), "write 10000 in"),
    ],
)
def test_a_bad_camera_is_refused(tmp_path, content, message):
    (tmp_path / "camera.json").write_text(content)
    with pytest.raises(WordgroundError, match=f"camera.json: .*{message}"):
        Camera.read(tmp_path / "camera.json")


def test_arrays_as_opencv_gives_them():
    matrix = np.array([[200, 0, 23.5], [0, 210, 20], [0, 0, 1]], np.float32)
    view = View(RGB[..., ::-1], DEPTH[..., None], matrix, bgr=True)
    assert view.camera == Camera(fx=200, fy=210, cx=23.5, cy=20)
    assert_array_equal(view.rgb, RGB)
    assert_allclose(view.depth, DEPTH / 1000, rtol=1e-6)
