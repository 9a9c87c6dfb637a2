"""The Hessian, whole or sketched."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from omnitron._learner import curvature
from omnitron._learner.curvature import Curvature
from tests.learner.problems import ROUNDING, hessian, standardised_problem
from tests.tables import logistic_table


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("sketched", [False, True])
def test_the_curvature_of_a_table_of_low_rank_is_its_hessian(hold, sketched, monkeypatch):
    if sketched:
        monkeypatch.setattr(curvature, "_EXACT_COLUMNS", (0, 0))
    random = np.random.default_rng(0)
    X = random.normal(1, size=(60, 5)) @ random.normal(size=(5, 120))
    problem, Z = standardised_problem(X, np.zeros(60), hold=hold)
    slopes, gradient = random.random(60), random.normal(size=120)
    H, found = 3 * hessian(Z, slopes), Curvature.of(problem, slopes).rescaled(3 * slopes.sum())
    ridged = H + 20 * np.eye(120)
    assert_allclose(found.solve(gradient, 20), np.linalg.solve(ridged, gradient), **ROUNDING)
    # A sketch keeps a millionth of the trace for its tail.
    assert found.effective_parameters(20) == pytest.approx(
        np.trace(np.linalg.solve(ridged, H)), abs=2e-6 * np.trace(H) / 20
    )


@pytest.mark.parametrize(
    ("n", "d", "rank"),
    [
        (2, 600, None),
        (2, 601, 96),
        (2800, 700, None),
        (2799, 700, 96),
        (10**6, 2000, None),
        (10**6, 2001, 65),
        (2, 50_000, 8),
    ],
)
def test_a_wide_table_gets_a_sketch_of_about_a_megabyte_unless_rows_abound(n, d, rank):
    problem = standardised_problem(*logistic_table(2, d), np.full(2, n / 2))[0]
    problem.rows.gram = Mock(side_effect=InterruptedError)  # the request is all that matters
    with pytest.raises(InterruptedError):
        Curvature.of(problem, np.ones(2))
    probes = problem.rows.gram.call_args.args[-1]
    assert (None if probes is None else probes.shape[1]) == rank


@pytest.mark.parametrize("scale", [2.0**-60, 1, 2.0**60])
def test_a_sketch_finds_the_leading_eigenvalues_at_any_scale(scale, monkeypatch):
    monkeypatch.setattr(curvature, "_EXACT_COLUMNS", (0, 0))
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 300)) / np.arange(1, 301) ** 0.5 @ random.normal(size=(300, 300))
    problem, Z = standardised_problem(X, np.zeros(300))
    found, exact = Curvature.of(problem, np.full(300, scale)), np.linalg.eigvalsh(Z.T @ Z)
    # The tenth is 20 times the first that is missed, and the error goes as the cube of that ratio.
    assert_allclose(found.values[-10:] / scale, exact[-10:], rtol=1e-3)
    assert (found.values.sum() + found.tail_trace) / scale == pytest.approx(exact.sum())


def test_a_sketch_stands_in_for_the_directions_that_it_misses(monkeypatch):
    monkeypatch.setattr(curvature, "_EXACT_COLUMNS", (0, 0))
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 200)) + random.normal(size=(1500, 1))
    problem, Z = standardised_problem(X, np.zeros(1500))
    slopes, gradient = random.random(1500), random.normal(size=200)
    H, found = 3 * hessian(Z, slopes), Curvature.of(problem, slopes).rescaled(3 * slopes.sum())
    ridged = H + 2000 * np.eye(200)  # about the size of the missed eigenvalues
    newton = np.linalg.solve(ridged, gradient)
    # Those spread by ±40% round the one value that stands for them all.
    assert np.linalg.norm(found.solve(gradient, 2000) - newton) < 0.2 * np.linalg.norm(newton)
    parameters = np.trace(np.linalg.solve(ridged, H))
    assert found.effective_parameters(2000) == pytest.approx(parameters, rel=0.1)
