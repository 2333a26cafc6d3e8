import json

import numpy as np
import pytest

from datamodules.scenes.clevr import read_clevr, restage
from datamodules.scenes.folder import restage_clevr
from datamodules.scenes.relations import relations_between
from groundcore.errors import WordgroundError

BALL = {
    "shape": "sphere",
    "color": "red",
    "size": "large",
    "material": "metal",
    "rotation": 0,
    "3d_coords": [0, 0, 0.7],
}
PHRASES = {"left": "to the left of", "right": "to the right of", "front": "in front of", "behind": "behind"}


def two_balls(**changes):
    return {"directions": {"right": [0, 1, 0]}, "objects": [BALL, BALL | {"3d_coords": [0, 3, 0.7]} | changes]}


def test_restaged_scenes_keep_clevrs_own_objects_and_relations(shared_data):
    for _, entry in read_clevr(shared_data / "clevr"):
        scene, things = restage(entry, np.random.default_rng(0)), []
        for described in entry["objects"]:
            # Turning the scene keeps each object's distance from the middle, which identifies it.
            reach = 0.085 * np.hypot(*described["3d_coords"][:2])
            thing = min(scene.things, key=lambda thing: abs(np.hypot(*thing.position[:2]) - reach))
            assert (thing.kind, thing.color) == (described["shape"].replace("sphere", "ball"), described["color"])
            assert (thing.size == "big") == (described["size"] == "large") == (thing.top > 0.1)
            assert (thing.material == "metallic") == (described["material"] == "metal")
            things.append(thing)
        for name, phrase in PHRASES.items():
            for landmark, referents in zip(things, entry["relationships"][name], strict=True):
                assert all(phrase in relations_between(things[n], landmark) for n in referents)


def test_real_scenes_get_sentences_that_fit_one_way(shared_data, tmp_path):
    assert restage_clevr(shared_data / "clevr", tmp_path, progress=False) == 20
    key = [json.loads(line) for line in (tmp_path / "key.jsonl").read_text().splitlines()]
    assert len(list(tmp_path.glob("*/view.png"))) == len(key) == 20
    assert sum(row["resolvable"] for row in key) >= 18


def test_scenes_that_the_generator_wrote_twice_are_read_once(tmp_path):
    (tmp_path / "CLEVR_new_000000.json").write_text(json.dumps(two_balls()))
    assert len(read_clevr(tmp_path)) == 1
    (tmp_path / "CLEVR_scenes.json").write_text(json.dumps({"scenes": [two_balls(), two_balls()]}))
    assert len(read_clevr(tmp_path)) == 2


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("{", "cannot be read as JSON"),
        ([], "holds no CLEVR scenes"),
        ({"scenes": [two_balls(), two_balls(shape="teapot")]}, "scene 1: the shape 'teapot'"),
        ({"scenes": [{"objects": [BALL]}]}, "scene 0: .*directions"),
        (two_balls() | {"objects": [BALL]}, "needs 2 to"),
        (two_balls(rotation=float("nan")), "must be finite"),
        (two_balls(**{"3d_coords": [0, 0, 0.2]}), "cannot be seen"),
    ],
)
def test_bad_json_is_named_and_leaves_no_folder(tmp_path, content, complaint):
    source = tmp_path / "scenes.json"
    source.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(WordgroundError, match=rf"scenes\.json.*{complaint}"):
        restage_clevr(source, tmp_path / "out", progress=False)
    assert list(tmp_path.iterdir()) == [source]
