import copy

import pytest

from gsem.baselines import LogisticLearner, PerCategoryLearner
from gsem.training import GsemLearner
from tests.gsem.made_up import World, catalogue, train


@pytest.fixture(
    scope="session", params=[GsemLearner, LogisticLearner, PerCategoryLearner], ids=lambda one: one.__name__
)
def trained(request):
    world = World()
    return world, train(world.training_set(catalogue()), request.param, reject_unfamiliar=True)


@pytest.fixture
def world(trained):
    """A copy, so that what a test sees does not depend on the tests before it."""
    return copy.deepcopy(trained[0])


@pytest.fixture
def model(trained):
    return trained[1]
