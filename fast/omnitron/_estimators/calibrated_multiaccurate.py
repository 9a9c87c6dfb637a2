"""`CalibratedMultiaccurateClassifier`: the omnipredictor that came before the Omnitron."""

from __future__ import annotations

import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from omnitron._estimators.base import BinaryClassifier, both_classes
from omnitron._validation import Floats, as_weights, require_present, row_weight
from omnitron.losses import Actions, Loss, as_loss
from omnitron.multicalibration import Groups, Linear, calibrated_multiaccuracy


class CalibratedMultiaccurateClassifier(BinaryClassifier):
    """Probabilities that are calibrated, and whose errors correlate with no test by over `alpha`.

    Both hold on the training rows, and together they bound the omnigap (Gopalan, Hu, Kim, Reingold
    and Wieder, 2023). See `omnitron.multicalibration.calibrated_multiaccuracy` for the method.
    Probabilities are kept α² away from 0 and 1, which adds at most α² to either error.

    Parameters
    ----------
    learner : `Linear()`, `Stumps()`, `Groups()` or a scikit-learn regressor
        The class of tests, from `omnitron.multicalibration`; by default `Linear()`.
    alpha : float or "auto"
        "auto" is 1/(2√n), the largest standard error of a correlation on n rows, but at least 1e-3.

    Attributes
    ----------
    alpha_ : the largest correlation left on the training rows.
    partition_ : the fitted `omnitron.multicalibration.Partition`.
    """

    def __init__(self, learner: Any = None, *, alpha: float | Literal["auto"] = "auto") -> None:
        self.learner = learner
        self.alpha = alpha

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Boost until no test's correlation with the errors exceeds `alpha`."""
        require_present(y, "y")
        classes = validate_data(self, y=y)
        X = self._read(X, reset=True)
        weights = as_weights(sample_weight, len(classes))
        labels = self._encode_labels(classes, weights)
        n_rows = len(labels) if weights is None else weights.sum() / row_weight(weights)
        alpha = max(0.5 / math.sqrt(n_rows), 1e-3) if self.alpha == "auto" else self.alpha
        learner = Linear() if self.learner is None else self.learner
        self.partition_ = calibrated_multiaccuracy(
            X, labels, learner, alpha=alpha, sample_weight=weights
        )
        self.alpha_ = self.partition_.alpha
        self._margin = min(alpha, 0.5) ** 2
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the two classes, shape (n, 2), strictly inside (0, 1)."""
        check_is_fitted(self, "partition_")
        p = self.partition_.predict(self._read(X, reset=False))
        return both_classes(np.clip(p, self._margin, 1 - self._margin))

    def predict_action(self, X: Any, loss: Loss) -> Actions:
        """The best action for each row under `loss`, a member of `omnitron.losses` or a link."""
        return as_loss(loss).best_action(self.predict_proba(X)[:, 1])

    def _read(self, X: Any, *, reset: bool) -> Any:
        if isinstance(self.learner, Groups):  # it reads labels and names its columns itself
            return X
        return validate_data(self, X, reset=reset, dtype=np.float64)
