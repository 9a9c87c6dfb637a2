"""The regressor's cuts, against the definition of their evidence, and its distributions."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron._estimators import _label_cells
from omnitron._estimators._columns import SMALLEST_GROUP
from omnitron._estimators._label_cells import (
    Cut,
    _best_cut,
    assign,
    distribution,
    find_cuts,
    standardise,
)


def evidence(y, weights, left):
    """Anderson and Darling's statistic at the octiles, or 0.4 of the means' squared z-score."""
    total = weights.sum()
    middles = np.array([weights @ (y < label) + weights @ (y == label) / 2 for label in y]) / total
    octiles = np.floor(8 * middles)

    def z_squared(values, least_variance=0):
        centred = values - weights @ values / total
        variance = max(weights @ centred**2 / total, least_variance)
        return (
            (weights * left @ centred) ** 2
            / variance
            / (weights @ left * (weights @ ~left) / total)
        )

    by_ranks = np.mean([z_squared(octiles <= k, 1 / total) for k in np.unique(octiles)[:-1]])
    return max(by_ranks, 0.4 * z_squared(y))


LABELS = {
    "smooth": lambda random, shift: random.normal(shift),
    "tied": lambda random, shift: random.poisson(1 + shift) * 1.0,
    "binary": lambda random, shift: 1.0 * (random.random(len(shift)) < 0.3 + 0.3 * shift),
    "rare and large": lambda random, shift: (random.random(len(shift)) < 0.05) * 99.0**shift,
    "one light outlier": lambda random, shift: np.r_[1.0, 0 * shift[1:]],
}


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("column", range(3))
def test_the_best_cut_is_made_just_when_its_evidence_is_enough(column, kind):
    random = np.random.default_rng(0)
    codes = random.integers(0, [2, 3, 7, 1], (300, 4), np.uint8)
    y, weights = LABELS[kind](random, 1.0 * (codes[:, column] > 0)), random.uniform(0.1, 0.9, 300)
    order = np.argsort(y)
    codes, y, weights = codes[order], y[order], weights[order]
    cuts = {
        (j, code): evidence(y, weights, codes[:, j] <= code)
        for j in range(4)
        for code in range(codes[:, j].max())
    }
    best = max(cuts, key=cuts.get)
    found = [
        _best_cut(codes, y, weights, np.full(4, cuts[best] * factor), smallest=5)
        for factor in (1 - 1e-9, 1 + 1e-9)  # rounding
    ]
    assert found == [best, None]


@pytest.mark.parametrize(("smallest", "cut"), [(10, (0, 3)), (10.5, None)])
def test_a_cut_leaves_enough_on_each_side_and_falls_midway_between_the_codes(smallest, cut):
    codes, y = np.repeat(np.uint8([[0], [6]]), 10, axis=0), np.repeat([0.0, 1], 10)
    assert _best_cut(codes, y, np.ones(20), np.ones(1), smallest) == cut


def test_one_low_label_can_call_for_a_cut():
    codes, y = np.uint8([[0], [1]]), np.array([0.0, 1])
    assert _best_cut(codes, y, np.full(2, 50.0), np.ones(1), 5) == (0, 0)


def demands(monkeypatch, n_rows=8, weight=1.0, n_columns=2, width=2):
    """The evidence that a score and each column needs, and the least weight of a cell."""
    monkeypatch.setattr(_label_cells, "_best_cut", Mock(return_value=None))
    codes = np.tile(np.c_[:n_rows] % width, 1 + n_columns)
    find_cuts(codes, 1, np.arange(n_rows), np.full(n_rows, weight))
    return _label_cells._best_cut.call_args.args[-2:]


def test_a_wider_search_needs_more_evidence_and_a_score_needs_least(monkeypatch):
    plain, more, finer = (
        demands(monkeypatch, **o)[0] for o in ({}, {"n_columns": 9}, {"width": 8})
    )
    assert plain[0] == more[0] == finer[0] < plain[1] < min(more[1], finer[1])


@pytest.mark.parametrize(
    ("n_rows", "weight", "smallest"), [(8, 1, SMALLEST_GROUP), (8000, 1e3, 40), (8000, 1 / 8, 20)]
)
def test_cells_grow_as_the_cube_root_of_the_observations(n_rows, weight, smallest, monkeypatch):
    assert demands(monkeypatch, n_rows, weight)[1] == pytest.approx(smallest)


def test_rows_above_a_cut_move_to_the_new_cell():
    cells = assign([Cut(0, 0, 0), Cut(1, 0, 1)], np.uint8([[2], [0], [1]]))
    assert [rows.tolist() for rows in cells] == [[1], [2], [0]]


@pytest.mark.parametrize(
    ("y", "expected"),
    [([1, 5, 7], [-1, 0, 0.5]), ([3, 3], [0, 0]), ([-1.5e308, 1.5e308, 1.5e308], [-1, 0, 0])],
)
def test_standardised_labels_have_median_zero_and_size_one(y, expected):
    assert_array_equal(standardise(np.array(y, float)), expected)


def test_up_to_512_labels_are_kept_as_they_are():
    labels, chances = distribution(np.arange(1024) // 2 * 1.0, np.ones(1024))
    assert_array_equal([labels, chances], [np.arange(512), np.full(512, 1 / 512)])


@pytest.mark.parametrize("n", [513, 20_000, 200_000])
def test_more_labels_share_at_most_512_light_bins_that_keep_the_mean(n):
    y, weights = np.arange(n) ** 2.0, np.random.default_rng(0).uniform(1, 2, n)
    labels, chances = distribution(y, weights)
    assert len(labels) <= 512
    assert chances.max() <= 0.007 + weights.max() / weights.sum()
    assert_allclose(labels @ chances, np.average(y, weights=weights), rtol=1e-12)  # rounding
