import pytest

from .clinic import Clinic


@pytest.fixture
def clinic(box):
    """A sound install by IRSA, which manages the group `workers`."""
    return Clinic(box).set_up()
