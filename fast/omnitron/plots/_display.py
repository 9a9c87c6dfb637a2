"""What the displays share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.text import Text
from numpy.typing import ArrayLike

from omnitron._validation import Floats, as_floats

GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 1, "linestyle": "--", "zorder": 1}


class Display:
    ax_: Axes
    figure_: Figure | SubFigure

    def _use(self, ax: Axes | None, size: tuple[float, float]) -> Axes:
        """Draw on `ax`, or else on a new figure of `size` inches."""
        if ax is None:
            # pyplot keeps global state, which callers who bring their own axes can do without.
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def show_literally(texts: Iterable[Text]) -> None:
    """Keep users' text, such as "$10 to $20", from being read as mathematics."""
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)


def labels_and_predictions(estimator: Any, X: Any, y: ArrayLike) -> tuple[Floats, Floats]:
    """Whether each label is a binary classifier's second class, and the probability of that."""
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(f"estimator must have predict_proba, but is a {type(estimator).__name__}")
    probabilities = as_floats(estimator.predict_proba(X), "the result of predict_proba")
    if len(estimator.classes_) != 2:
        raise ValueError(f"estimator must have two classes, but has {len(estimator.classes_)}")
    labels = np.asarray(y)
    is_first, is_second = (labels == label for label in estimator.classes_)
    if not np.all(known := is_first | is_second):
        raise ValueError(
            f"y holds {labels[~known].tolist()[0]!r}, "
            f"but the estimator's classes are {np.asarray(estimator.classes_).tolist()}"
        )
    return is_second.astype(np.float64), probabilities[:, 1]
