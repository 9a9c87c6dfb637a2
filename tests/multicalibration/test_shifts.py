"""The repair's few-parameter shifts, against dense algebra and a general optimiser."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss

from omnitron._estimators import _shifts
from omnitron._estimators._shifts import GroupShifts, Recalibration, deviance, logistic_fit


def biased_rows(bias, n=600):
    """Codes of three groups and a mask, log-odds that miss the first group's bias, y, weights."""
    random = np.random.default_rng(0)
    codes, odds = random.integers(0, [3, 2], (n, 2), np.uint8), random.normal(size=n)
    y = 1.0 * (random.random(n) < expit(odds + bias * (codes[:, 0] == 0)))
    return codes, odds, y, random.uniform(0.5, 1.5, n)


def test_deviance_is_twice_the_total_log_loss():
    _, odds, y, weights = biased_rows(1)
    total = log_loss(y, expit(odds), sample_weight=weights, normalize=False)
    assert deviance(odds, y, weights) == pytest.approx(2 * total)


@pytest.mark.parametrize(("offset", "most_steps"), [(0, 5), (9, 8)])
def test_a_logistic_fit_takes_few_steps_to_the_optimum(offset, most_steps, monkeypatch):
    codes, odds, y, weights = biased_rows(1)
    basis, odds = np.c_[np.ones(600), codes], odds + offset
    monkeypatch.setattr(_shifts, "expit", Mock(wraps=expit))
    coef, saved = logistic_fit(basis, odds, y, weights, ridge=3)

    def objective(coef):
        return deviance(odds + basis @ coef, y, weights) + 3 * coef @ coef

    assert objective(coef) <= minimize(objective, np.zeros(3)).fun + 1e-4  # where it stops
    after = deviance(odds + basis @ coef, y, weights)
    assert saved == pytest.approx(deviance(odds, y, weights) - after)
    assert _shifts.expit.call_count <= most_steps


@pytest.mark.parametrize(("evidence", "share"), [(3, 0), (4, 0), (5, 0.6), (200, 0.99)])
def test_recalibration_is_shrunk_as_james_and_stein_do(evidence, share, monkeypatch):
    monkeypatch.setattr(_shifts, "logistic_fit", Mock(return_value=(np.ones(3), evidence)))
    assert_allclose(Recalibration.fit(*biased_rows(0)[1:]).coef, share)


@pytest.mark.parametrize("scale", [1, 0.003])
def test_the_effects_variance_maximises_the_likelihood_of_the_working_residuals(scale):
    codes, odds, y, weights = biased_rows(2 / scale**0.5, n=120)
    members, p = np.c_[np.ones(120), codes[:, :1] == [0, 1, 2]], expit(odds)
    weights = weights * scale
    noise = np.diag(1 / (weights * p * (1 - p)))

    def evidence(variance):
        wide, narrow = (
            multivariate_normal(cov=noise + v * members @ members.T).logpdf((y - p) / (p - p * p))
            for v in (variance, 0)
        )
        return 2 * (wide - narrow)

    variance, found = _shifts._effect_variance(members, p, y, weights)
    assert found == pytest.approx(evidence(variance), abs=1e-9)  # rounding
    assert found >= max(evidence(np.clip(variance * k, 1e-4, 4)) for k in (0.5, 2)) - 1e-9


def test_groups_are_shifted_as_random_effects_and_a_mask_is_one_group():
    codes, odds, y, weights = biased_rows(1)
    members = np.c_[np.ones(600), codes[:, :1] == [0, 1, 2], codes[:, 1]]
    variance = _shifts._effect_variance(members, expit(odds), y, weights)[0]
    expected = odds + members @ logistic_fit(members, odds, y, weights, 1 / variance)[0]
    assert_allclose(GroupShifts.fit(codes, odds, y, weights)(codes, odds), expected)


@pytest.mark.parametrize(
    ("widths", "n_groups"), [([], 0), ([16], 16), ([17], 0), ([16] * 4, 64), ([16] * 4 + [2], 0)]
)
def test_many_labels_or_groups_are_left_to_the_trees(widths, n_groups):
    codes = np.c_[:2000] % np.array(widths, int)
    y = 1.0 * (np.arange(2000) % 4 == 0)
    shifts = GroupShifts.fit(codes, np.zeros(2000), y, np.ones(2000))
    assert len(shifts.groups) == n_groups
    assert_array_equal(shifts.coef != 0, n_groups > 0)
