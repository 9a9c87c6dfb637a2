"""The displays draw the numbers of the audits, and users' names as they are."""

import importlib
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression

from omnitron.plots import GroupDisplay, ReliabilityDisplay

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 2))
P = 1 / (1 + np.exp(-X[:, 0]))
TEAM = np.arange(600) % 3
Y = RNG.random(600) < P + 0.4 * (TEAM == 1)
AWKWARD_NAMES = ["$10 to $20", r"$\nonsense{$", "_private"]


def test_the_reliability_curve_is_scikit_learns():
    observed, predicted = calibration_curve(Y, P, n_bins=10)
    curve = ReliabilityDisplay.from_predictions(Y, P).ax_.lines[0]
    assert curve.get_xydata() == pytest.approx(np.c_[predicted, observed])


def test_a_bin_gets_the_exact_binomial_interval():
    display = ReliabilityDisplay.from_predictions(
        [1, 0, 1], [0.2, 0.2, 0.9], sample_weight=[3, 17, 0]
    )
    (bar,) = display.ax_.collections[0].get_segments()
    assert bar[:, 1] == pytest.approx(binomtest(3, 20).proportion_ci())


def test_rare_events_fill_the_axes():
    ax = ReliabilityDisplay.from_predictions([0.001], [0.002], sample_weight=[10_000]).ax_
    assert max(*ax.get_xlim(), *ax.get_ylim()) < 0.003


def test_curves_share_the_given_axes_and_keep_their_names():
    ax = Figure().subplots()
    for name in AWKWARD_NAMES:
        display = ReliabilityDisplay.from_predictions(Y, P, name=name, ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    ax.figure.draw_without_rendering()
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == AWKWARD_NAMES


def test_an_estimator_with_string_labels_draws_its_second_class():
    labels = np.where(Y, "yes", "no")
    estimator = LogisticRegression().fit(X, labels)
    p = estimator.predict_proba(X)[:, 1]
    curve = ReliabilityDisplay.from_estimator(estimator, X, labels)
    assert curve.observed == pytest.approx(ReliabilityDisplay.from_predictions(Y, p).observed)
    report = GroupDisplay.from_estimator(estimator, X, labels, TEAM).report
    assert report.bias == pytest.approx(np.bincount(TEAM, p - Y) / 200)


@pytest.mark.parametrize(
    ("estimator", "fitted_to", "error", "message"),
    [
        (LogisticRegression(), None, NotFittedError, "not fitted"),
        (LinearRegression(), Y, TypeError, "must have predict_proba"),
        (LogisticRegression(), TEAM, ValueError, "two classes, but has 3"),
        (LogisticRegression(), 2 * Y - 1, ValueError, r"y holds False.*\[-1, 1\]"),
    ],
)
def test_an_unsuitable_estimator_is_refused(estimator, fitted_to, error, message):
    if fitted_to is not None:
        estimator.fit(X, fitted_to)
    with pytest.raises(error, match=message):
        ReliabilityDisplay.from_estimator(estimator, X, Y)


def test_a_flagged_group_is_drawn_apart_with_its_interval():
    display = GroupDisplay.from_predictions(Y, P, TEAM)
    report = display.report
    plain, flagged = (bars.get_segments() for bars in display.ax_.collections)
    assert [bar[0, 1] for bar in plain] == [0, 2]
    assert np.array(flagged).tolist() == [[[report.bias_low[1], 1], [report.bias_high[1], 1]]]


def test_of_many_groups_the_flagged_are_drawn():
    labels = np.where(TEAM == 1, 1000, np.arange(600))
    ax = GroupDisplay.from_predictions(Y, P, labels, max_groups=5).ax_
    assert ax.get_yticklabels()[-1].get_text() == "1000  (n=200)"
    assert ax.get_title() == "1 of 401 groups flagged (red); 5 shown"


def test_group_names_are_text_and_fit_in_the_figure():
    names = [*AWKWARD_NAMES, "W" * 300]
    display = GroupDisplay.from_predictions(Y, P, names * 150)
    display.figure_.draw_without_rendering()
    texts = [*display.ax_.get_yticklabels(), display.ax_.xaxis.label]
    assert {f"{name}  (n=150)" for name in AWKWARD_NAMES} <= {text.get_text() for text in texts}
    for box in (text.get_window_extent() for text in texts):
        assert 0 <= box.x0 < box.x1 <= display.figure_.bbox.width


def test_a_missing_matplotlib_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "omnitron.plots")
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        importlib.import_module("omnitron.plots")
