"""The double-index model of Hu, Tian and Yang (2025): an omnipredictor for one feature."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from omnitron._estimators.base import BinaryClassifier, both_classes
from omnitron._kernels import LinkFitter, LinkRule, interpolate
from omnitron._validation import NEAR_END, Floats, as_vector, as_weights, require_present, rescaled
from omnitron.losses import Actions, Costs, Loss, Squared, as_loss


class MonotoneFit(NamedTuple):
    """An isotonic fit to sign · x, with the share of the training weight at each of its levels."""

    sign: int
    knots: Floats
    values: Floats
    levels: Floats
    shares: Floats

    def predict(self, x: Floats) -> Floats:
        return interpolate(self.knots, self.values, self.sign * x)

    def risk(self, loss: Loss) -> float:
        """The training loss of the best actions. The fit is calibrated, so needs no labels."""
        return float(self.shares @ loss.expected(self.levels, loss.best_action(self.levels)))


class DoubleIndexClassifier(BinaryClassifier):
    """Keep the increasing and the decreasing isotonic fit, and choose once the loss is known.

    On the training rows, `predict_action` under any link's matching loss is no worse than any
    monotone function of the feature, linear ones included. `X` has shape (n,) or (n, 1).

    Attributes
    ----------
    fits_ : the increasing fit and the decreasing fit.
    classes_ : the two labels.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to one feature and any two labels, in O(n log n)."""
        x = as_vector(X, "X")
        require_present(y, "y")
        labels = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"))
        if len(labels) != len(x):
            raise ValueError(f"y has {len(labels)} entries, but X has {len(x)} rows")
        weights = rescaled(as_weights(sample_weight, len(x)))
        fitter = LinkFitter(self._encode_labels(labels, weights), weights, by_row=False)
        self.fits_ = _fit_monotone(fitter, x, 1), _fit_monotone(fitter, x, -1)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability under the fit with the lower squared loss, of shape (n, 2).

        Where the fit is 0 or 1, it is moved inside by 1e-16, so that log loss stays finite.
        """
        return both_classes(self._predict(X, Squared()).clip(NEAR_END, 1 - NEAR_END))

    def predict_action(self, X: ArrayLike, loss: Loss) -> Actions:
        """The best action under `loss`, from the fit whose training loss is lower.

        Costs that differ from row to row have no training loss, and use `predict_proba`'s fit.
        """
        loss = as_loss(loss)
        per_row = isinstance(loss, Costs) and np.ndim(loss.false_positive + loss.false_negative)
        return loss.best_action(self._predict(X, Squared() if per_row else loss))

    def _predict(self, X: ArrayLike, judge: Loss) -> Floats:
        check_is_fitted(self, "fits_")
        return min(self.fits_, key=lambda fit: fit.risk(judge)).predict(as_vector(X, "X"))


def _fit_monotone(fitter: LinkFitter, x: Floats, sign: int) -> MonotoneFit:
    weights = fitter.pool_ties(sign * x).weights
    fit = fitter.fit(LinkRule(0.0, np.inf, y_min=0.0, y_max=1.0))
    starts = np.flatnonzero(np.append(True, fit[1:] != fit[:-1]))
    shares = np.add.reduceat(weights, starts) / weights.sum()
    return MonotoneFit(sign, *fitter.link(), fit[starts], shares)
