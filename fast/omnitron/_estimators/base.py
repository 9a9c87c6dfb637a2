"""What the binary classifiers share: two labels of any type, and the scikit-learn surface."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from omnitron._validation import Floats


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A subclass calls `_encode_labels` in `fit`, and defines `predict_proba`."""

    classes_: NDArray[Any]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _encode_labels(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        """Set `classes_`, and return 1.0 where `y` is the second of them, else 0.0."""
        is_first = y == y[0]
        classes = y[[0, int(np.argmin(is_first))]]
        is_second = y == classes[1]
        if is_first.all():
            raise ValueError(f"y has one class, {y[0]}, but a classifier needs two")
        if not np.all(is_first | is_second):
            raise ValueError(
                "Only binary classification is supported, but y has more than two values "
                f"(its type is {type_of_target(y, input_name='y', raise_unknown=True)})"
            )
        if weights is not None and not (weights[is_first].any() and weights[is_second].any()):
            raise ValueError("sample_weight leaves one class in y, but a classifier needs two")
        self.classes_ = np.sort(classes)
        positive: NDArray[np.bool_] = is_second if self.classes_[1] == classes[1] else is_first
        return positive.astype(np.float64)

    def predict(self, X: ArrayLike, **inputs: Any) -> NDArray[Any]:
        """The more probable class of each row; the first class on a tie."""
        is_positive = self.predict_proba(X, **inputs)[:, 1] > 0.5
        labels: NDArray[Any] = self.classes_[is_positive.astype(np.intp)]
        return labels


def both_classes(p: Floats) -> Floats:
    """scikit-learn's two-column layout, from the probability of the second class."""
    table = np.empty((len(p), 2))
    table[:, 1] = p
    np.subtract(1, p, out=table[:, 0])
    return table
