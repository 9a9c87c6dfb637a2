"""Kernels that no public function shows directly, and calls from threads and forked children."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from omnitron import _kernels, bounded_isotonic_regression, isotron, metrics
from omnitron._rows import as_rows
from tests.tables import forms_of, unit_ball_table
from tests.test_solver import noisy_link

KEYS = {
    "normal": lambda random, n: random.normal(size=n),
    "heavy tails": lambda random, n: random.standard_cauchy(n) ** 3,
    "few values": lambda random, n: random.integers(-2, 3, n) * random.choice([-1.0, 1.0], n),
    "every magnitude": lambda random, n: (
        random.choice([-1, 1], n) * 2.0 ** random.uniform(-1074, 1023.9, n)
    ),
    "subnormal": lambda random, n: random.integers(-99, 99, n) * 5e-324,
    "ulps and an outlier": lambda random, n: np.r_[
        1e300, 1 + random.integers(0, n, n - 1) * 2.0**-52
    ],
    "falling": lambda random, n: -np.arange(n, dtype=float),
}


def assert_pools_as_numpy_does(keys, values, weights):
    kept = weights > 0
    distinct, pool = np.unique(keys[kept], return_inverse=True)
    expected = (
        distinct,
        np.bincount(pool, (values * weights)[kept]),
        np.bincount(pool, weights[kept]),
    )
    for found, wanted in zip(_kernels.pool_ties(keys, values, weights), expected, strict=True):
        assert_array_equal(found, wanted)


@pytest.mark.parametrize("n", [1, 25, 1000, 70_000])
@pytest.mark.parametrize("kind", KEYS)
def test_pooling_sorts_keys_of_any_distribution(kind, n):
    random = np.random.default_rng(n)
    values, weights = random.integers(0, 4, (2, n)).astype(float)  # whole numbers sum exactly
    assert_pools_as_numpy_does(KEYS[kind](random, n), values, weights)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=30, max_size=80))
def test_pooling_sorts_any_finite_keys(keys):
    assert_pools_as_numpy_does(np.array(keys), np.arange(len(keys)) * 1.0, np.ones(len(keys)))


def test_a_large_pool_keeps_its_small_terms():
    pooled = _kernels.pool_ties(np.zeros(1001), np.ones(1001), np.r_[2.0**60, np.full(1000, 128.0)])
    assert pooled.sums[0] == pooled.weights[0] == 2.0**60 + 128_000


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "few values"])
def test_bins_are_ordered_intervals_with_their_rows_totals(kind):
    random = np.random.default_rng(0)
    keys, y, weights = (
        KEYS[kind](random, 9000),
        random.random(9000),
        random.integers(0, 3, 9000) * 1.0,
    )
    fitter = _kernels.LinkFitter(y, weights)
    pools = fitter.pool_bins(keys, 0.0, 1.0)
    pool = fitter.pool_of_row
    assert np.all(np.diff(pool[weights > 0][np.argsort(keys[weights > 0])].astype(int)) >= 0)
    assert len(pools.keys) >= min(len(np.unique(keys)), 1000)
    assert_allclose(pools.weights, np.bincount(pool, weights))
    assert_allclose(pools.sums, np.bincount(pool, weights * y))
    assert_allclose(pools.keys, np.bincount(pool, weights * keys) / pools.weights)


@pytest.mark.parametrize(("n", "d"), [(1, 1), (13, 3), (2100, 21), (140_000, 17)])
@pytest.mark.parametrize(
    "form", ["read-only", "float32", "strided", "column-major", "column-major float32", "csr"]
)
def test_passes_over_a_table_agree_with_numpy(form, n, d):
    random = np.random.default_rng(0)
    X, w, weights = (
        random.integers(-9, 20, (n, d)) * 1.0,
        random.random(d),
        random.integers(0, 3, n) * 1.0,
    )
    weights[0] = 1
    rows, mean = as_rows(forms_of[form](X)), weights @ X / weights.sum()
    Z = (X - mean) * w
    rounding = {"rtol": 1e-11, "atol": 1e-13 * n}  # sums of n terms of size up to 1000
    assert_array_equal(rows.index(w), np.cumsum(X * w, axis=1)[:, -1])
    assert_array_equal(rows.column_sums(weights), weights @ X)
    assert_array_equal(rows.column_ranges(weights), [X[weights > 0].min(0), X[weights > 0].max(0)])
    assert_allclose(rows.column_squares(weights, mean, w), weights @ Z**2, **rounding)
    assert_allclose(
        rows.gram(weights, mean, w, None), Z.T * weights @ Z, **rounding | {"atol": 1e-11 * n}
    )
    assert rows.largest_norm(weights) == np.linalg.norm(X[weights > 0], axis=1).max()


def every_kernel(seed):
    y, upper = noisy_link(20_000, seed=seed)
    X, labels = unit_ball_table(5000, 4, seed)
    model = isotron(X, labels, lipschitz=2, radius=2, n_iter=4)
    threaded = model.predict_mean(np.tile(X, (28, 1)))
    error = metrics.smooth_calibration_error(labels, model.predict_mean(X))
    return np.r_[
        bounded_isotonic_regression(y, 0, upper), bounded_isotonic_regression(y), threaded, error
    ]


def test_threads_get_the_single_threaded_results():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(
            list(pool.map(every_kernel, range(8))), [every_kernel(s) for s in range(8)]
        )


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")  # BLAS's idle threads
def test_a_forked_child_gets_the_parents_results():
    expected = every_kernel(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(every_kernel, [0]).get(timeout=120), expected)


def test_a_fresh_process_on_the_installed_kernels_gets_the_same_bits():
    """Under `make sanitize`, this holds the portable kernels to the AVX2 ones."""
    code = "import sys, tests.test_kernels as t; sys.stdout.buffer.write(t.every_kernel(0))"
    root = Path(__file__).parents[1]
    output = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, check=True)
    assert_array_equal(np.frombuffer(output.stdout), every_kernel(0))
