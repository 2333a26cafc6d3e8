import numpy as np
import pytest

from datamodules.scenes.raycast import render
from datamodules.scenes.relations import facts, relations_between


@pytest.mark.parametrize(
    ("place", "holding", "clear"),
    [
        ((-0.3, 0, 0), {"to the left of"}, {"to the left of"}),
        ((0.3, 0.05, 0), {"to the right of", "behind"}, {"to the right of"}),
        ((0, -0.3, 0), {"in front of"}, {"in front of"}),
        ((0, 0.11, 0), {"behind", "beside"}, {"behind"}),
        ((0.11, 0, 0), {"to the right of", "beside"}, {"to the right of", "beside"}),
        ((0.14, 0, 0), {"to the right of", "beside"}, {"to the right of"}),
        ((0.3, 0.3, 0), {"to the right of", "behind"}, set()),
        ((0.01, 0.01, 0.1), {"on"}, {"on"}),
        ((0, 0, -0.1), {"under"}, {"under"}),
        ((0, 0, 0.15), set(), set()),
        ((0.3, 0, 0.1), {"to the right of"}, set()),
    ],
)
def test_relations_of_two_blocks(block, place, holding, clear):
    assert set(relations_between(block(*place), block())) == holding
    assert set(relations_between(block(*place), block(), clearly=True)) == clear


def test_clear_relations_are_true_of_the_pictures(scenes):
    """Judged from the mask and the depth alone."""
    judged = set()
    for scene in scenes[:60]:
        _, depth, mask, _ = render(scene)
        for referent, relation, landmark in facts(scene.things, clearly=True):
            (rows, columns), (other_rows, other_columns) = (np.nonzero(mask == t.id) for t in (referent, landmark))
            is_true = {
                "on": rows.min() < other_rows.mean() and rows.max() < other_rows.max(),
                "under": other_rows.min() < rows.mean() and other_rows.max() < rows.max(),
                "inside": other_columns.min() < columns.mean() < other_columns.max() and rows.max() < other_rows.max(),
                "beside": max(columns.min() - other_columns.max(), other_columns.min() - columns.max()) < 45,
                "to the left of": columns.mean() < other_columns.mean(),
                "to the right of": columns.mean() > other_columns.mean(),
                "in front of": depth[rows, columns].max() < depth[other_rows, other_columns].max(),
                "behind": depth[rows, columns].max() > depth[other_rows, other_columns].max(),
            }
            assert is_true[relation], (referent.kind, relation, landmark.kind)
            judged.add(relation)
    assert len(judged) == 8
