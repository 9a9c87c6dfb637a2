"""Sorting, binning and the passes over a table, at the sizes where their loops change over."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from omnitron import _kernels
from omnitron._rows import as_rows
from tests.tables import forms_of
from tests.test_kernels import KEYS

pytestmark = pytest.mark.usefixtures("dirty_memory")


@pytest.mark.parametrize("kind", KEYS)
def test_each_row_knows_its_pool(kind):
    random = np.random.default_rng(0)
    for n in (2, 20, 21, 22, 300, 17_000, 33_000):
        keys, weights = KEYS[kind](random, n), random.choice([0, 0.5, 1, 1], n)
        fitter = _kernels.LinkFitter(np.ones(n), weights)
        distinct = np.unique(keys[weights > 0])
        assert_array_equal(fitter.pool_ties(keys).keys, distinct)
        assert_array_equal(fitter.pool_of_row, np.searchsorted(distinct, keys) * (weights > 0))


def test_a_million_rows_pool_at_two_keys():
    """A sort that looked at each run of ties afresh would take minutes."""
    keys = np.arange(10**6) % 2.0
    assert_array_equal(_kernels.pool_ties(keys, keys, None).sums, [0, 500_000])


def test_both_zeros_are_the_key_plus_zero():
    keys = _kernels.pool_ties(np.array([-0.0, 0.0, -0.0]), np.ones(3), None).keys
    assert np.signbit(keys).tolist() == [False]


def test_both_zeros_pool_among_keys_that_are_sorted_by_their_bits():
    keys = np.tile([0.0, -0.0, 5e-324, 1e-323], 9)
    assert_array_equal(_kernels.pool_ties(keys, keys, None).weights, [18, 9, 9])


def test_minus_zero_may_be_the_largest_key():
    keys = np.tile(np.arange(7) * -5e-324, 12)
    assert_array_equal(_kernels.pool_ties(keys, keys, None).keys, keys[6::-1])


def test_a_bin_is_an_equal_step_of_the_squashed_key():
    random = np.random.default_rng(0)
    keys = np.r_[3 + 2 * random.standard_cauchy(3000), -1e300, 1e300, 3.0]
    weights = random.choice([0, 0.25, 0.5], len(keys)) + (np.arange(len(keys)) >= 3000)
    squashed = (keys - 3) / (np.abs(keys - 3) + 2)
    bins = np.minimum((1 + squashed) / 2 * _kernels.MAX_BINS // 1, _kernels.MAX_BINS - 1)
    occupied, fitter = np.unique(bins[weights > 0]), _kernels.LinkFitter(weights, weights)
    pools = fitter.pool_bins(keys, 3.0, 2.0)
    assert_array_equal(
        fitter.pool_of_row, np.searchsorted(occupied, bins) * np.isin(bins, occupied)
    )
    assert_allclose(pools.keys, np.bincount(fitter.pool_of_row, weights * keys) / pools.weights)


def test_rounding_does_not_swap_the_means_of_neighbouring_bins():
    random = np.random.default_rng(0)
    for _ in range(20):
        keys = 0.7 + np.spacing(0.7) * random.integers(-1, 1, 99)
        pools = _kernels.LinkFitter(keys, random.random(99)).pool_bins(keys, 0.7, 1e-16)
        assert pools.keys[0] <= pools.keys[1]


@pytest.mark.parametrize(
    "form", ["read-only", "float32", "reversed", "column-major", "column-major float32", "csr"]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_every_row_and_column_counts_in_a_pass(form, sign):
    random = np.random.default_rng(0)
    for n, d in [(3, 4), (8, 5), (33, 2), (1024, 4), (1032, 9), (2049, 3)]:
        X = sign * (1.0 + random.permutation(n * d).reshape(n, d))  # whole numbers sum exactly
        coef, weights = random.integers(1, 5, (3, d)) / 2, random.choice([0.25, 1], n)
        rows, mean = as_rows(forms_of[form](X)), weights @ X / weights.sum()
        assert_array_equal(rows.products(coef, slice(0, n)), coef @ X.T)
        assert_array_equal(rows.column_sums(weights), weights @ X)
        assert_array_equal(rows.column_ranges(weights), [X.min(axis=0), X.max(axis=0)])
        inner = (X[:, 0] > X[:, 0].min()) & (X[:, 0] < X[:, 0].max())
        assert_array_equal(rows.column_ranges(weights * inner), [X[inner].min(0), X[inner].max(0)])
        assert_array_equal(rows.row(n - 2), X[n - 2])
        assert rows.largest_norm() == np.linalg.norm(X, axis=1).max()
        Z = (X - mean) * coef[0]
        gram = Z.T * weights @ Z
        rounding = 1e-12 * gram.max()  # a sparse table is centred after the product
        assert_allclose(rows.column_squares(weights, mean, coef[0]), np.diag(gram), atol=rounding)
        assert_allclose(rows.gram(weights, mean, coef[0], coef.T), gram @ coef.T, atol=9 * rounding)


def test_every_other_row_of_a_column_major_table_is_read_where_it_lies():
    X = np.asfortranarray(np.arange(60.0).reshape(20, 3))[::2]
    assert_array_equal(as_rows(X).index(np.ones(3)), X.sum(axis=1))


@pytest.mark.parametrize("form", ["read-only", "csr"])
@pytest.mark.parametrize("scale", [0, 1e-290, 1e-160, 0.1, 1e200])
def test_the_largest_norm_is_exact_at_any_scale_and_ignores_weightless_rows(form, scale):
    rows = as_rows(forms_of[form](np.array([[-3, -4], [0, 1], [30, 0]]) * float(scale)))
    assert_allclose(rows.largest_norm(np.array([0.5, 1, 0])), 5 * scale, rtol=1e-15)
    assert_allclose(rows.largest_norm(), 30 * scale, rtol=1e-15)


def test_one_row_whose_square_overflows_has_its_norm():
    assert as_rows([[3e200, 4e200], [0, 1]]).largest_norm() == pytest.approx(5e200)


def test_one_row_may_be_wider_than_a_chunk():
    d = 40_000
    found = as_rows(np.ones((3, d))).gram(np.ones(3), np.zeros(d), np.ones(d), np.ones((d, 1)))
    assert_array_equal(found, 3 * d)


def test_a_masked_table_of_float32_is_refused():
    with pytest.raises(ValueError, match="it has masked entries"):
        as_rows(np.ma.masked_equal(np.float32([[1], [2]]), 2))


def test_a_sparse_tables_zeros_are_centred_too():
    X, probes, ones = np.array([[0.0, 1], [4, 0], [2, 5]]), np.array([[1.0], [2]]), np.ones(3)
    Z = X - X.mean(axis=0)
    found = as_rows(sparse.csr_array(X)).gram(ones, X.mean(axis=0), np.ones(2), probes)
    assert_allclose(found, Z.T @ Z @ probes, rtol=1e-14)


def test_the_largest_norm_names_a_nan_even_in_a_weightless_row():
    with pytest.raises(ValueError, match=r"X\[1, 0\] = nan"):
        as_rows([[1], [np.nan]]).largest_norm(np.array([1.0, 0]))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_nan_hides_no_other_row_from_a_columns_range(order):
    """Found by fuzzing."""
    X = np.array([[np.nan, 2], [-1, np.nan], [5, 3], [0, 1]], order=order)
    assert_array_equal(_kernels.column_ranges(X, np.ones(4)), [[-1, 1], [5, 3]])


def test_a_columns_range_takes_in_every_threads_rows():
    X = np.broadcast_to(np.r_[np.zeros(2046), -1, 1][:, None], (2048, 1024))
    assert_array_equal(as_rows(X).column_ranges(np.ones(2048)), np.outer([-1, 1], np.ones(1024)))


def test_a_sparse_tables_repeated_entries_are_added():
    X = sparse.csr_array(([1.0, 4, 2], [1, 0, 1], [0, 3]))
    assert as_rows(X).largest_norm() == 5
    assert X.nnz == 3
