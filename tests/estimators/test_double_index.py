"""`DoubleIndexClassifier`, against the reference."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import get_tags

from omnitron import DoubleIndexClassifier, LipschitzIsotonicRegression
from omnitron.links import Logistic, Ramp
from omnitron.losses import Costs
from omnitron_reference import links as reference
from omnitron_reference.one_dimension import double_index_model
from tests.strategies import populations

GRID = np.linspace(-1.5, 1.5, 61)


def as_labelled_rows(population):
    """A fractional label is a positive and a negative row."""
    y = population.y / 2 + 0.25
    weights = np.r_[population.weights * y, population.weights * (1 - y)]
    labels = np.repeat([1, 0], len(y))
    return type(population)(population.x, y, population.weights), (
        np.tile(population.x, (2, 1)),
        labels,
        weights,
    )


@given(populations(n_features=1, max_rows=15))
def test_both_fits_and_their_risks_are_the_references(population):
    population, rows = as_labelled_rows(population)
    slow = double_index_model(population)
    for fit, twin in zip(
        DoubleIndexClassifier().fit(*rows).fits_, (slow.increasing, slow.decreasing), strict=True
    ):
        assert_allclose(fit.predict(GRID), twin(GRID), atol=1e-12)  # the solver's contract
        risk = twin.expected_proper_loss(reference.Logistic())
        assert fit.risk(Logistic()) == pytest.approx(risk, abs=1e-12)


def test_different_losses_can_choose_different_fits():
    # Rising finds a few sure positives; falling finds a milder difference on many rows.
    x, y, weights = [0, 0, 1, 1, 2], [0, 1, 0, 1, 1], [30, 70, 70, 30, 5]
    model = DoubleIndexClassifier().fit(x, y, weights)
    assert_allclose(model.predict_action([0, 1, 2], Ramp()) + 0.5, [0.7, 1 / 3, 1 / 3])
    assert_allclose(model.predict_proba([0, 1, 2])[:, 1], [0.7, 1 / 3, 1 / 3])
    assert_array_equal(model.predict_action([0, 1, 2], Costs(false_positive=20)), [0, 0, 1])
    assert_array_equal(
        model.predict_action([0, 1, 2], Costs(false_positive=[1, 0.1, 1])), [1, 1, 0]
    )


def test_each_fit_keeps_its_distinct_levels_with_their_shares():
    rising = DoubleIndexClassifier().fit([0, 1, 2, 3], [0, 1, 1, 1]).fits_[0]
    assert (rising.levels.tolist(), rising.shares.tolist()) == ([0, 1], [0.25, 0.75])


@pytest.mark.parametrize("y", [[0, 1], [1, 0]])
def test_the_largest_features_do_not_overflow(y):
    x = [1e308, 1.5e308]
    assert DoubleIndexClassifier().fit(x, y).predict(x).tolist() == y


def test_separable_classes_get_finite_log_loss_and_actions():
    x = [0.2, 0.3, 0.6, 0.9]
    model = DoubleIndexClassifier().fit(x, ["no", "no", "yes", "yes"])
    assert model.predict(x).tolist() == ["no", "no", "yes", "yes"]
    assert np.all((model.predict_proba(x) > 0) & (model.predict_proba(x) < 1))
    assert np.isfinite(model.predict_action(x, Logistic())).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 2], "Only binary"),
        ([1, 1, 1], "one class"),
        ([0, np.nan, 0], "NaN"),
        (["a", np.nan, "a"], "no label may be missing"),
    ],
)
def test_labels_must_be_two_classes(y, message):
    with pytest.raises(ValueError, match=message):
        DoubleIndexClassifier().fit([0, 1, 2], y)


@pytest.mark.parametrize("kind", [DoubleIndexClassifier, LipschitzIsotonicRegression])
def test_scikit_learn_is_told_that_the_input_is_one_column(kind):
    tags = get_tags(kind()).input_tags
    assert (tags.one_d_array, tags.two_d_array) == (True, False)
