"""Choices among numbers that rounding must not decide."""

import numpy as np
import pytest

from omnitron._choices import between, first_largest


@pytest.mark.parametrize(
    ("values", "first"), [([1, 3, 3 + 1e-12], 1), ([3, 3 + 1e-9], 1), ([0, 0], 0)]
)
def test_the_first_of_the_largest_wins_a_tie_up_to_rounding(values, first):
    assert first_largest(np.array(values)) == first


@pytest.mark.parametrize(
    ("below", "above", "threshold"),
    [(1, 2, 1.5), (1e308, 1.5e308, 1.25e308), (1, 1 + 2**-52, 1 + 2**-52), (0, np.inf, np.inf)],
)
def test_a_threshold_is_the_middle_if_that_parts_the_two(below, above, threshold):
    assert between(below, above) == threshold
