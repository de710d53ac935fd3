import pytest

from tests.simulation.world import World


@pytest.fixture
def world():
    """Whatever else a test asserts, no rule may be broken in it."""
    with World() as world:
        yield world
    print(world.story())
    assert not world.rules.breaches
