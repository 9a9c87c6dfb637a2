"""What a round of trees estimates, which rows it sees, and when the rounds end."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from omnitron._estimators import _repair
from omnitron._estimators._repair import Correction, fit_repair
from omnitron._estimators._trees import bins_for


@pytest.mark.parametrize("trust", [0.5, 1])
def test_a_correction_is_the_true_log_odds_less_the_given_ones(trust):
    codes, y = np.uint8([[0], [0], [1], [1]]), np.array([0.0, 1, 0, 1])
    odds, weights = np.array([1.0, 1, -2, -2]), np.array([7e4, 3e4, 4e4, 6e4])
    correction = Correction.fit(codes, odds, y, weights, trust, n_leaves=4)
    # Forty steps of 0.15 leave under 1% of the way.
    assert_allclose(odds + correction(codes, odds), logit([0.3, 0.3, 0.6, 0.6]), atol=0.02)


@pytest.mark.parametrize(("codes", "bins"), [([0, 0], 2), ([0, 9], 10)])
def test_every_code_has_a_bin_of_its_own(codes, bins):
    assert bins_for(np.uint8([codes])) == bins


@pytest.fixture
def rounds(monkeypatch):
    """Runs `fit_repair` on scripted verdicts (step, evidence), with a held-out deviance of 1000.

    Gives the steps that it keeps, and the arguments of each `Correction.fit`.
    """

    def run(y, verdicts=((0, 0), (0, 0)), weight=1.0):
        fit = Mock(return_value=lambda codes, odds: 0 * odds)
        monkeypatch.setattr(Correction, "fit", fit)
        monkeypatch.setattr(_repair, "deviance", lambda *rows: 1000)
        judge = Mock(side_effect=[([step], evidence) for step, evidence in verdicts])
        monkeypatch.setattr(_repair, "logistic_fit", judge)
        rows = np.arange(len(y))
        folds = weight * (rows % 5 == np.c_[:5])
        repair = fit_repair(np.c_[rows], np.zeros(len(y)), np.array(y, float), folds, max_rounds=9)
        return [step for step, _ in repair.rounds], [call.args for call in fit.call_args_list]

    return run


GOOD, REJECTED = (1, 30), (1, 2)


@pytest.mark.parametrize(
    ("verdicts", "steps", "leaves"),
    [
        ([REJECTED, REJECTED], [], [20, 20]),
        ([(-1, 30), (0.5, 3)], [0.5], [20, 20]),
        ([(2, 30), (0.79, 30)], [1.5, 0.79], [20, 20]),  # too short a step to go on
        ([GOOD, (1, 19)], [1, 1], [20, 20]),  # too small a share of the deviance
        ([GOOD, (0.81, 21), GOOD, GOOD, REJECTED], [1, 0.81, 1, 1], [20, 20, 40, 64, 64]),
    ],
)
def test_rounds_go_on_with_larger_trees_while_held_out_rows_ask_for_more(
    rounds, verdicts, steps, leaves
):
    kept, fits = rounds([0, 1] * 5, verdicts, weight=1700)  # 8,500 events, so one fold judges
    assert kept == steps
    assert [fit[-2:] for fit in fits] == [(1 if k else 0.5, n) for k, n in enumerate(leaves)]


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize(("events", "n_folds"), [(100, 5), (1245, 3), (1250, 2), (2500, 1)])
def test_folds_are_held_out_until_they_show_500_of_the_rarer_label(rounds, events, n_folds, rare):
    fits = rounds([rare] * 5 + [1 - rare] * 10, weight=events / 5)[1]
    seen = [codes[:, 0].tolist() for codes, *_ in fits]
    assert seen == [[row for row in range(15) if row % 5 != fold] for fold in range(n_folds)] * 2


@pytest.mark.parametrize(
    ("y", "has_trees"),
    [
        ([0, 1] * 12, False),
        ([0, 1] * 12 + [0], True),
        ([1] + [0] * 40, False),
        ([0] + [1] * 40, False),
    ],
)
def test_trees_need_25_rows_and_both_labels_outside_each_fold(rounds, y, has_trees):
    assert bool(rounds(y)[1]) == has_trees


def test_a_fold_may_be_empty():
    codes, y = np.uint8([[0], [0], [1], [1]]), np.array([0.0, 1, 0, 1])
    folds = np.outer([0, 1, 1, 1, 1], [30, 10, 10, 30]) * 1.0
    odds = fit_repair(codes, np.zeros(4), y, folds, max_rounds=1)(codes, np.zeros(4))
    assert_allclose(odds, logit([0.25, 0.25, 0.75, 0.75]), atol=0.1)  # shrunk, on 160 rows
