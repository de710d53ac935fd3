import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._threads import concurrently


@given(st.lists(st.integers()), st.integers(1, 4))
def test_results_are_in_the_order_of_the_keys(keys, threads):
    assert concurrently(str, keys, threads) == [str(key) for key in keys]


def test_the_first_keys_error_is_raised_even_if_it_comes_last():
    second_failed = threading.Event()

    def fail(key):
        if key == "first":
            second_failed.wait(5)
        try:
            raise IndexError(key)
        finally:
            second_failed.set()

    with pytest.raises(IndexError, match="first"):
        concurrently(fail, ["first", "second"])


def test_a_failure_cancels_the_calls_that_have_not_begun():
    called = []

    def invert(key):
        called.append(key)
        return 1 / key

    with pytest.raises(ZeroDivisionError):
        concurrently(invert, [1, 0, 2], threads=1)
    assert called == [1, 0]
