"""The lower bound that the cost benchmarks divide by."""

import pytest

from tests.benchmarks.floor import floor
from tests.benchmarks.loads import App

ROOMS, PRICES = {"small": [2000, 4096, 10], "big": [8000, 16384, 10]}, {"small": 1, "big": 3.5}


@pytest.mark.parametrize(
    ("apps", "least"),
    [
        ([App("one-each", 10, 1900, 100)], 8.75),
        ([App("half-a-node-and-more", 4, 4100, 100)], 14),
        ([App("large", 4, 5000, 100), App("in-the-gaps", 12, 1000, 100)], 14),
        ([App("slots", 100, 1, 1)], 10),
    ],
)
def test_the_bound_is_that_of_the_best_fractional_packing(apps, least):
    assert least / 1.004 <= floor(apps, ROOMS, PRICES) <= least + 1e-6
