import pytest

from tests.simulation.world import World


@pytest.fixture
def world():
    """Whatever else a test asserts, no rule may be broken in it."""
    with World() as world:
        yield world
    world.rules.check_protections(600)
    print(world.story())
    assert not world.rules.breaches


@pytest.fixture(params=["55s", "0s"], ids=["watching", "single passes"])
def watch(request):
    """For a schedule that starts a run each minute."""
    return request.param
