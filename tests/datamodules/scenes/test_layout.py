from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from datamodules.scenes.layout import sample_scene
from datamodules.scenes.raycast import render
from datamodules.scenes.rays import Caster
from datamodules.scenes.relations import relations_between
from groundcore.errors import WordgroundError


def test_scenes_have_three_or_four_objects_of_unique_kind_and_color(scenes):
    assert {len(scene.things) for scene in scenes} == {3, 4}
    for things in (scene.things for scene in scenes):
        assert len({thing.kind for thing in things}) == len({thing.color for thing in things}) == len(things)


def test_every_object_is_well_seen_and_whole(scenes):
    for scene in scenes[:40]:
        mask = render(scene).mask
        assert min((mask == thing.id).sum() for thing in scene.things) >= 300
        assert not mask[[0, -1]].any() and not mask[:, [0, -1]].any()


def test_no_object_passes_through_another(scenes):
    for scene in scenes[:80]:
        casters = {thing: Caster([thing]) for thing in scene.things}
        for thing, other in permutations(scene.things, 2):
            if thing.bottom >= other.bottom:
                # Lifted by a hair, since resting on something is touching it.
                starts, ends, _ = thing.mesh.moved(z=0.0005).vertices[thing.mesh.triangles.T]
                has_length = (starts != ends).any(axis=1)
                hits = casters[other].first_hits(starts[has_length], (ends - starts)[has_length])
                assert hits["t_hit"].min() > 1, (thing.kind, other.kind)


def test_what_is_off_the_table_has_a_surface_right_under_its_middle(scenes):
    raised = [(thing, scene) for scene in scenes for thing in scene.things if thing.bottom > 0]
    assert len(raised) > 100
    for thing, scene in raised:
        (holder,) = (other for other in scene.things if {"on", "inside"} & set(relations_between(thing, other)))
        start = np.array([thing.moved(0, 0, 0.001).position])
        assert Caster([holder]).first_hits(start, np.array([0, 0, -1.0]))["t_hit"] < 0.0015


@pytest.mark.parametrize("objects", [2, 4, 11, 20])
@pytest.mark.parametrize("twins", [False, True])
def test_any_number_of_objects_with_or_without_twins(objects, twins):
    scene = sample_scene(np.random.default_rng(objects), objects, twins=twins)
    assert len(Counter((thing.kind, thing.color) for thing in scene.things)) == objects - twins
    assert np.unique(render(scene).mask).tolist() == [0, *(thing.id for thing in scene.things)]


@pytest.mark.parametrize(("objects", "twins"), [(0, False), (1, True), (21, False)])
def test_impossible_numbers_of_objects_are_refused(objects, twins):
    with pytest.raises(WordgroundError, match="to 20 objects"):
        sample_scene(np.random.default_rng(0), objects, twins=twins)
