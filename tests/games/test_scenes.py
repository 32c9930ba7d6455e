from dataclasses import astuple
from random import Random

import pytest

from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import SPLITS
from sotopia_env.games.scenes import Scene, Shape, draw_scene, near_misses
from tests.pictures import shapes_in


@pytest.mark.parametrize("shapes", [1, 3, 6])
def test_the_picture_shows_the_scene(shapes):
    for seed in range(15):
        scene = draw_scene(Random(seed), shapes)
        assert scene == draw_scene(Random(seed), shapes)
        assert shapes_in(scene.image()) == list(scene.shapes)
        assert len({shape.colour for shape in scene.shapes}) == shapes


def test_descriptions():
    shapes = (Shape(8, "small", "red", "cross"), Shape(4, "large", "blue", "circle"))
    assert Scene(shapes[:1]).describe() == "A small red cross at the bottom right."
    assert Scene(shapes).describe() == "A large blue circle at the centre and a small red cross at the bottom right."


def test_no_scene_is_in_two_splits():
    drawn = [{draw_scene(Random(seed), 1, split) for seed in range(100)} for split in SPLITS]
    assert sum(map(len, drawn)) == len(set.union(*drawn)) > 100


@pytest.mark.parametrize("split", ["train", "test"])
def test_near_misses_differ_in_one_attribute(split):
    rng = Random(0)
    scene = draw_scene(rng, 3, split)
    misses = near_misses(rng, scene, 20)
    assert len({each.describe() for each in (scene, *misses)}) == len({each.image() for each in (scene, *misses)}) == 21
    for miss in misses:
        (old,), (new,) = set(scene.shapes) - set(miss.shapes), set(miss.shapes) - set(scene.shapes)
        assert sum(a != b for a, b in zip(astuple(old), astuple(new), strict=True)) == 1
        assert split == "test" or miss.split == "train"
    with pytest.raises(InputError, match="Ask for fewer"):
        near_misses(rng, scene, 50)
