from collections import Counter
from itertools import permutations

import pytest
from drawing import save, write_rows

from datamodules.folder import FolderData
from groundcore.errors import WordgroundError
from groundcore.vision.features import Recipe


def loaded(root, **settings):
    data = FolderData(root, recipe=Recipe(("palette",)), **settings)
    data.setup()
    return data


def test_the_seed_chooses_the_held_out_items_and_no_lesson_holds_them(toys):
    data = loaded(toys, test_fraction=0.25)
    ((train, test),) = data.splits()
    assert (len(train), len(test), len({*train, *test})) == (18, 6, 24)
    assert (
        loaded(toys, test_fraction=0.25).splits() == data.splits() != loaded(toys, test_fraction=0.25, seed=1).splits()
    )
    training_set = data.training_set(data.final_items())
    assert {one.item for one in training_set.descriptions} == set(training_set.items) == set(train)
    assert training_set.scenes.num_graphs == 36


def test_folds_test_each_item_once_and_the_saved_model_learns_from_all(toys):
    data = loaded(toys)
    assert Counter(item for split in data.splits() for item in split.test) == dict.fromkeys(data.seen, 1)
    assert all(sorted(split.train + split.test) == data.final_items() == sorted(data.seen) for split in data.splits())


@pytest.mark.parametrize(("fraction", "held_out"), [(0, []), (0.001, [1]), (0.999, [23])])
def test_a_split_leaves_neither_side_empty(toys, fraction, held_out):
    assert [len(split.test) for split in loaded(toys, test_fraction=fraction).splits()] == held_out


def test_one_item_is_learned_but_cannot_be_held_out(tmp_path):
    save(tmp_path / "mug" / "1.png", ("red", "ball"))
    write_rows(tmp_path / "descriptions.csv", [("item", "text"), ("mug", "red")])
    assert loaded(tmp_path).splits() == []
    with pytest.raises(WordgroundError, match="test_fraction=0"):
        loaded(tmp_path, test_fraction=0.5).splits()


def test_objects_are_nodes_and_ordered_pairs_within_a_scene_are_edges(tmp_path):
    save(tmp_path / "a" / "1.png", *[("red", "ball")] * 2)
    save(tmp_path / "b" / "1.png", *[("blue", "ball")] * 3)
    write_rows(tmp_path / "descriptions.csv", [("item", "text"), ("b", "blue"), ("a", "red")])
    training_set = loaded(tmp_path).training_set(["a", "b"])
    assert training_set.scenes.row.tolist() == [0, 1, 2, 3, 4]
    assert training_set.scenes.inputs["palette"].shape == (5, 25)
    assert training_set.item_of_object.tolist() == [0, 0, 1, 1, 1]
    assert training_set.item_of_description.tolist() == [1, 0]
    edges = sorted(map(tuple, training_set.scenes.edge_index.T.tolist()))
    assert edges == [*permutations([0, 1], 2), *permutations([2, 3, 4], 2)]


def test_all_that_is_left_out_is_listed(tmp_path):
    for item in ("mug", "silent"):
        save(tmp_path / item / "1.png", ("red", "ball"))
    save(tmp_path / "bare" / "1.png")
    write_rows(tmp_path / "descriptions.csv", [("item", "text"), ("mug", "red"), ("unseen", "red"), ("bare", "red")])
    write_rows(tmp_path / "labels.csv", [("item", "word", "true"), ("mgu", "red", "true")])
    data = loaded(tmp_path)
    assert list(data.seen) == ["mug"]
    assert [one.problem for one in data.corpus.problems] == [
        "1 described objects have no pictures: unseen",
        "1 objects have no descriptions: silent",
        "skipped: no object can be seen",
        "1 corrected objects are not in the data: mgu",
    ]
