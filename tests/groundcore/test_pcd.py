import re
import struct

import lzf
import numpy as np
import pytest
from PIL import Image

from groundcore.errors import WordgroundError
from groundcore.vision.camera import Camera
from groundcore.vision.pcd import read_pcd

ENCODINGS = ["ascii", "binary", "binary_compressed"]
RGB = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
DEPTH = np.linspace(0.5, 1.5, 12 * 16, dtype=np.float32).reshape(12, 16)
DEPTH[3, 4:9] = np.nan


def fields(colour="rgb", kind=np.float32):
    rows, columns = np.indices(DEPTH.shape, dtype=np.float32)
    red, green, blue = RGB.astype(np.uint32).transpose(2, 0, 1)
    alpha = 255 if colour == "rgba" else 0
    packed = alpha << 24 | red << 16 | green << 8 | blue
    return {"x": (columns - 7.5) / 20 * DEPTH, "y": (rows - 5) / 22 * DEPTH, "z": DEPTH, colour: packed.view(kind)}


def write(folder, columns, encoding="binary", **overrides):
    """Write the format by its specification, not with the library that reads it."""
    arrays = [array.ravel() for array in columns.values()]
    header = {
        "VERSION": 0.7,
        "FIELDS": " ".join(columns),
        "SIZE": " ".join("4" for _ in arrays),
        "TYPE": " ".join(array.dtype.kind.upper() for array in arrays),
        "COUNT": " ".join("1" for _ in arrays),
        "WIDTH": 16,
        "HEIGHT": 12,
        "VIEWPOINT": "0 0 0 1 0 0 0",
        "POINTS": 192,
        "DATA": encoding,
    } | overrides
    if encoding == "ascii":
        body = "".join(" ".join(map(str, point)) + "\n" for point in zip(*arrays, strict=True)).encode()
    elif encoding == "binary":
        body = np.rec.fromarrays(arrays).tobytes()
    else:
        planes = b"".join(array.tobytes() for array in arrays)
        packed = lzf.compress(planes, 2 * len(planes))
        body = struct.pack("<II", len(packed), len(planes)) + packed
    path = folder / "cloud.pcd"
    path.write_bytes("".join(f"{key} {value}\n" for key, value in header.items()).encode() + body)
    return path


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("colour", [("rgb", np.float32), ("rgb", np.uint32), ("rgba", np.uint32)])
def test_every_encoding_gives_the_picture_and_its_camera(tmp_path, encoding, colour):
    view = read_pcd(write(tmp_path, fields(*colour), encoding))
    np.testing.assert_array_equal(view.rgb, RGB)
    np.testing.assert_array_equal(view.depth, np.nan_to_num(DEPTH))
    assert view.camera.figures[:4] == pytest.approx((20, 22, 7.5, 5), abs=1e-4)


def test_a_real_cloud_matches_the_same_frame_as_pictures(shared_data):
    osd = shared_data / "osd"
    view = read_pcd(osd / "learn35.pcd")
    np.testing.assert_array_equal(view.rgb, np.array(Image.open(osd / "learn35" / "view.png")))
    np.testing.assert_allclose(view.depth, np.array(Image.open(osd / "learn35" / "view_depth.png")) / 1000, atol=6e-4)
    assert view.camera.figures == pytest.approx(Camera.read(osd / "camera.json").figures, abs=0.01)
    assert view.mask is None


def test_a_cloud_with_no_readings_is_a_colour_picture(tmp_path):
    view = read_pcd(write(tmp_path, fields() | {"z": DEPTH * np.nan}))
    assert view.depth is None
    np.testing.assert_array_equal(view.rgb, RGB)


@pytest.mark.parametrize(
    ("header", "complaint"),
    [
        ({"WIDTH": 192, "HEIGHT": 1}, "unorganised"),
        ({"WIDTH": 10**5, "HEIGHT": 10**5, "POINTS": 10**10}, "Resize"),
        ({"POINTS": 10**10}, "POINTS"),
        ({"FIELDS": "x y z intensity"}, "no colour"),
        ({"FIELDS": "a b c rgb"}, "no x, y and z"),
        ({"COUNT": "1 1 1 100000000"}, "bytes"),
        ({"SIZE": "4 4 4 3"}, "damaged"),
        ({"DATA": "zip"}, "damaged"),
    ],
)
def test_unusable_headers_are_refused(tmp_path, header, complaint):
    with pytest.raises(WordgroundError, match=complaint):
        read_pcd(write(tmp_path, fields(), **header))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.95])
def test_truncated_files_are_refused(tmp_path, encoding, share):
    path = write(tmp_path, fields(), encoding)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(WordgroundError, match="cut short"):
        read_pcd(path)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda cloud: {"y": -cloud["y"]}, "camera's frame"),
        (lambda cloud: {"x": -cloud["x"], "y": -cloud["y"], "z": -cloud["z"]}, "z runs backward"),
        (lambda cloud: {"x": cloud["x"] + 0.5}, "camera's frame"),
        (lambda cloud: {axis: cloud[axis] * 1000 for axis in "xyz"}, "in millimetres"),
        (lambda cloud: {"z": cloud["z"] * (cloud["y"] == 0)}, "too few points"),
    ],
)
def test_points_that_no_camera_explains_are_refused(tmp_path, change, complaint):
    with pytest.raises(WordgroundError, match=complaint):
        read_pcd(write(tmp_path, fields() | change(fields())))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(WordgroundError, match="cannot be read"):
        read_pcd(tmp_path / "absent.pcd")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("habit", ["trailing spaces", "tabs", "crlf", "no COUNT", "no POINTS", "no VIEWPOINT", "old"])
def test_what_other_writers_do_is_read_alike(tmp_path, encoding, habit):
    path = write(tmp_path, fields(), encoding)
    expected, content = read_pcd(path), path.read_bytes()
    end = len(content) if encoding == "ascii" else content.index(b"\n", content.index(b"DATA")) + 1
    text = {
        "trailing spaces": content[:end].replace(b"\n", b"  \n"),
        "tabs": content[:end].replace(b" ", b" \t"),
        "crlf": content[:end].replace(b"\n", b"\r\n"),
        "old": b"# .PCD v.5\n\n" + content[:end].replace(b"VERSION 0.7", b"VERSION .5"),
    }.get(habit) or re.sub(habit.removeprefix("no ").encode() + rb".*\n", b"", content[:end])
    assert text != content[:end]
    path.write_bytes(text + content[end:])
    view = read_pcd(path)
    assert (view.rgb.tolist(), view.depth.tolist()) == (expected.rgb.tolist(), expected.depth.tolist())
