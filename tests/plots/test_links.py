"""The link display draws a model's own links, and a readable number of them."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from omnitron import MultiIndexModel, OmnitronClassifier, isotron
from omnitron.links import PiecewiseLinear
from omnitron.plots import LinkDisplay

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
Y = RNG.random(200) < 1 / (1 + np.exp(-2 * X[:, 0]))


def test_of_thousands_of_heads_a_few_are_drawn_from_first_to_last():
    model = isotron(X, Y, lipschitz=1, radius=1, n_iter=2000)
    display = LinkDisplay(model).plot(max_heads=7)
    display.figure_.draw_without_rendering()
    (lines,) = display.ax_.collections
    assert lines.get_array()[[0, -1]].tolist() == [0, 1999]
    assert len(lines.get_segments()) == 7
    for head, curve in zip(lines.get_array(), lines.get_segments(), strict=True):
        index = np.linspace(curve[0, 0], curve[-1, 0], 101)
        assert np.interp(index, *curve.T) == pytest.approx(model.links[head](index))


def test_a_head_of_no_weight_is_not_drawn():
    links = [PiecewiseLinear([0], [0.25]), PiecewiseLinear([0, 1], [0, 1])]
    model = MultiIndexModel(np.eye(2), links, [1, 0], lipschitz=1, index_bound=1)
    (curve,) = LinkDisplay(model).plot().ax_.lines
    assert curve.get_xydata().tolist() == [[-1, 0.25], [0, 0.25], [1, 0.25]]


def test_a_classifiers_predictions_lie_on_its_curve():
    estimator = OmnitronClassifier().fit(X, Y)
    (curve,) = LinkDisplay.from_estimator(estimator).ax_.lines
    drawn = np.interp(X @ estimator.model_.coef[0], *curve.get_data())
    assert drawn == pytest.approx(estimator.predict_proba(X)[:, 1])


def test_an_estimator_without_links_is_refused():
    with pytest.raises(NotFittedError):
        LinkDisplay.from_estimator(LogisticRegression())
    with pytest.raises(TypeError, match="must be an OmnitronClassifier"):
        LinkDisplay.from_estimator(LogisticRegression().fit(X, Y))
