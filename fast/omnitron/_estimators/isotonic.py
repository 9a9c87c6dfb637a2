"""Isotonic regression on one feature, with bounds on its slope."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.isotonic import check_increasing
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from omnitron._kernels import LinkFitter, LinkRule, interpolate
from omnitron._validation import Floats, as_number, as_vector, as_weights, require, rescaled


class LipschitzIsotonicRegression(RegressorMixin, TransformerMixin, BaseEstimator):
    """The monotone function of one feature nearest to `y`, among those of bounded slope.

    With no bound on the slope it stands in for scikit-learn's `IsotonicRegression`, with the same
    options, attributes and results, except that `out_of_bounds` defaults to "clip", only equal x
    count as tied, and results are always float64. A fit costs O(n log n).

    Flat pieces give distinct x the same prediction, which changes ranking measures such as AUC:
    rank by x itself, or set `min_slope`.

    Parameters
    ----------
    max_slope, min_slope : bounds on the absolute slope.
    increasing : True, False, or "auto" for the sign of Spearman's correlation.
    y_min, y_max : bounds on the predictions. They are part of the problem, not a final clip.
    out_of_bounds : for x outside the training range: "clip", "nan" or "raise".

    Attributes
    ----------
    X_thresholds_, y_thresholds_ : the ends and the points where the slope changes, with values.
    X_min_, X_max_, increasing_, f_ : as in scikit-learn.
    """

    # `T` is the data, named as scikit-learn names it, and not metadata to route.
    __metadata_request__predict: ClassVar[dict[str, str]] = {"T": UNUSED}
    __metadata_request__transform: ClassVar[dict[str, str]] = {"T": UNUSED}

    def __init__(
        self,
        max_slope: float = math.inf,
        min_slope: float = 0.0,
        increasing: bool | Literal["auto"] = True,
        y_min: float | None = None,
        y_max: float | None = None,
        out_of_bounds: Literal["clip", "nan", "raise"] = "clip",
    ) -> None:
        self.max_slope = max_slope
        self.min_slope = min_slope
        self.increasing = increasing
        self.y_min = y_min
        self.y_max = y_max
        self.out_of_bounds = out_of_bounds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to `X` of shape (n,) or (n, 1), in any order. Rows of weight zero are ignored."""
        rule = self._rule()
        x = as_vector(X, "X")
        if len(x) == 0:
            raise ValueError("X is empty, but a fit needs at least one row")
        targets = as_vector(y, "y", len(x))
        weights = rescaled(as_weights(sample_weight, len(x)))
        increasing = bool(self.increasing)
        if self.increasing == "auto":
            kept = slice(None) if weights is None else weights > 0
            increasing = bool(check_increasing(x[kept], targets[kept]))
        if not increasing:
            targets, rule = -targets, rule._replace(y_min=-rule.y_max, y_max=-rule.y_min)

        fitter = LinkFitter(targets, weights, has_min_slope=rule.min_slope > 0, by_row=False)
        least, most = fitter.pool_ties(x).keys[[0, -1]].tolist()
        if rule.min_slope * (most - least) > rule.y_max - rule.y_min:
            raise ValueError(
                f"min_slope = {rule.min_slope} over X from {least} to {most} climbs further than "
                "from y_min to y_max, so no fit exists"
            )
        fitter.fit(rule)
        self.X_thresholds_, values = fitter.link()
        self.y_thresholds_ = values if increasing else 0 - values  # -values would give -0.0
        self.X_min_, self.X_max_, self.increasing_ = least, most, increasing
        return self

    def predict(self, T: ArrayLike) -> Floats:
        """The fitted function at `T`, of shape (n,) or (n, 1)."""
        check_is_fitted(self, "X_thresholds_")
        x = as_vector(T, "X")
        if self.increasing_:
            predictions = interpolate(self.X_thresholds_, self.y_thresholds_, x)
        else:
            predictions = 0 - interpolate(self.X_thresholds_, -self.y_thresholds_, x)
        if self.out_of_bounds != "clip" and self.X_min_ < self.X_max_:
            inside = (x >= self.X_min_) & (x <= self.X_max_)
            if self.out_of_bounds == "raise":
                require(inside, x, "X", f"lie in the training range [{self.X_min_}, {self.X_max_}]")
            predictions[~inside] = np.nan
        return predictions

    def transform(self, T: ArrayLike) -> Floats:
        """The same as `predict`."""
        return self.predict(T)

    @property
    def f_(self) -> Callable[[ArrayLike], Floats]:
        check_is_fitted(self, "X_thresholds_")
        return lambda x: self.predict(np.ravel(x)).reshape(np.shape(x))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The name of the one column that `transform` gives."""
        check_is_fitted(self, "X_thresholds_")
        return np.array([f"{type(self).__name__.lower()}0"], dtype=object)

    def _rule(self) -> LinkRule:
        for name, allowed in [("increasing", (True, False, "auto")), ("out_of_bounds", _OUTSIDE)]:
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, but is {getattr(self, name)!r}")
        max_slope = as_number(self.max_slope, "max_slope", at_least=0, finite=False)
        min_slope = as_number(self.min_slope, "min_slope", at_least=0, at_most=max_slope)
        y_min = -math.inf if self.y_min in (None, -math.inf) else as_number(self.y_min, "y_min")
        y_max = math.inf
        if self.y_max not in (None, math.inf):
            y_max = as_number(self.y_max, "y_max", at_least=y_min)
        return LinkRule(min_slope, max_slope, y_min, y_max, strict=True)


_OUTSIDE = ("clip", "nan", "raise")
