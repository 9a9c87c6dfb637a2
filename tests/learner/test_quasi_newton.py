"""Quasi-Newton steps and their trust region."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron._learner.quasi_newton import QuasiNewton
from tests.learner.problems import ROUNDING


def walk(points, gradients, ridge):
    search = QuasiNewton()
    for w, gradient in zip(np.array(points, float), np.array(gradients, float), strict=True):
        search.observe(w, gradient, ridge)
    return search


def test_quasi_newton_steps_are_those_of_dense_bfgs():
    random = np.random.default_rng(0)
    A, ridge, centre = np.diag([0.5, 1, 2, 3]), 0.7, np.full(4, 50.0)
    points = centre + random.random((4, 4)) * 0.2 ** np.arange(4)[:, None]
    gradients = (points - centre) @ A - ridge * centre
    inverse = np.eye(4) / 2
    for move in np.diff(points, axis=0):
        change = A @ move + ridge * move
        turn = np.eye(4) - np.outer(move, change) / (move @ change)
        inverse = turn @ inverse @ turn.T + np.outer(move, move) / (move @ change)
    search, residual = walk(points, gradients, ridge), gradients[-1] + ridge * points[-1]
    assert_allclose(search.step(ridge, lambda r: r / 2), -inverse @ residual, **ROUNDING)
    search.forget()
    assert_allclose(search.step(ridge, lambda r: r / 2), -residual / 2, **ROUNDING)


@pytest.mark.parametrize("change", [[-1, 0], [0, 0], [0.01, 1]])
def test_a_move_that_shows_little_or_negative_curvature_teaches_nothing(change):
    gradient = np.add([-2, 0], change)
    search = walk([[50, 0], [51, 0]], [[-2, 0], gradient], 0)
    assert_array_equal(search.step(0, lambda r: r), -gradient)


def test_a_move_that_shows_a_twentieth_of_the_expected_curvature_is_learnt():
    search = walk([[50], [51]], [[-7], [7]], 0)  # 14 times as steep as the preconditioner says
    assert_allclose(search.step(0, lambda r: r), [-0.5])


@pytest.mark.parametrize(
    ("points", "slopes", "longest"),
    [
        ([10], [-1], 10),  # the point's norm
        ([10, 14], [-2, 1.5], 14),
        ([10, 14], [-2, 2.5], 2),  # an overshoot: half the last move
        ([10, 14, 13], [-2, 2.5, 1], 2 * 2 / 14 * 13),  # then trust doubles
    ],
)
def test_an_overshoot_shortens_the_steps(points, slopes, longest):
    ridge = 3
    search = walk(np.c_[points], np.c_[slopes] - ridge * np.c_[points], ridge)
    search.forget()
    assert_allclose(search.step(ridge, lambda r: 1e3 * r), [-np.sign(slopes[-1]) * longest])
