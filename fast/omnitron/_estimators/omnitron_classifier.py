"""The Omnitron as a scikit-learn classifier."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from omnitron._estimators.base import BinaryClassifier, both_classes
from omnitron._learner.blas import one_blas_thread
from omnitron._learner.fixed_point import Head, Search
from omnitron._learner.logistic import fit_logistic
from omnitron._learner.problem import Problem
from omnitron._learner.radius import choose_steepness
from omnitron._model import MultiIndexModel
from omnitron._rows import as_rows
from omnitron._sample import Sample
from omnitron._validation import (
    Floats,
    as_count,
    as_floats,
    as_number,
    as_weights,
    require_present,
    row_weight,
)
from omnitron.links import Link, Logistic, PiecewiseLinear, Ramp
from omnitron.losses import Actions, Log, Loss, Squared

# Entries are checked by the first pass that reads them, which spares a pass of its own.
_FEATURES = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": False}


class OmnitronClassifier(BinaryClassifier):
    """A binary classifier to train once and act on under many losses, with a certificate.

    It fits one head p(x) = σ(w·x), learning the monotone link σ together with w, and stops on the
    exact omnigap. On the training rows, for the matching loss of every `lipschitz`-Lipschitz link
    at once, no linear model of norm at most `radius_` beats `predict_action` by more than
    `omnigap_`. Norms are those of standardised columns; `regret_bound` covers intercepts.

    Parameters
    ----------
    lipschitz : β, the most slope of a link. The default is the logistic link's.
    radius : R, or "auto" for the radius that the data's evidence supports.
    tol : the fit has settled when its omnigap is at most this. On small tables the omnigap at the
        fixed point is higher, and the fit settles within 2% of that, or within sampling noise.
    max_iter : the most steps. A fit that has not settled by then gives a `ConvergenceWarning`.
    progress : whether to show a progress bar.

    Attributes
    ----------
    model_ : a one-head `MultiIndexModel` that takes raw columns.
    omnigap_ : the omnigap of `predict_proba` on the training rows. It can be negative.
    radius_, n_iter_ : the radius used, and the steps taken.
    classes_, n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    def __init__(
        self,
        lipschitz: float = 0.25,
        radius: float | Literal["auto"] = "auto",
        *,
        tol: float = 1e-4,
        max_iter: int = 200,
        progress: bool = False,
    ) -> None:
        self.lipschitz = lipschitz
        self.radius = radius
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @one_blas_thread()
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to dense or sparse `X` and any two labels. A weight of k counts as k rows."""
        lipschitz = as_number(self.lipschitz, "lipschitz", above=0)
        is_auto = isinstance(self.radius, str) and self.radius == "auto"
        radius = 0.0 if is_auto else as_number(self.radius, 'radius, unless "auto",', above=0)
        tol, max_iter = as_number(self.tol, "tol", above=0), as_count(self.max_iter, "max_iter")
        require_present(y, "y")
        with _naming_the_column(X):
            X, labels = validate_data(self, X, y, **_FEATURES)
        weights = as_weights(sample_weight, len(labels))
        if weights is not None:
            weights = weights / row_weight(weights)
            as_number(weights.sum(), "the total of sample_weight, which counts rows,", at_most=1e50)
        problem = Problem(Sample(as_rows(X), self._encode_labels(labels, weights), weights))

        start = fit_logistic(problem)
        if start is None:
            # The base rate has omnigap zero at every radius.
            radius, rate = radius or 1 / lipschitz, np.array([problem.base_rate])
            head, self.n_iter_, settled = Head(0 * problem.scale, np.zeros(1), rate, 0, 0), 1, True
        else:
            radius = radius or choose_steepness(problem, start) / lipschitz
            search = Search(problem, start, lipschitz, radius, tol)
            head, self.n_iter_, settled = search.run(max_iter, self.progress)
        self.radius_, self.omnigap_ = radius, head.omnigap(lipschitz, radius)
        self._omnigap_terms = head.overconfidence, head.gradient_norm
        self.model_ = MultiIndexModel(
            [head.coef],
            [PiecewiseLinear(head.knots, head.values)],
            lipschitz=lipschitz,
            index_bound=radius * problem.norm_bound,
        )
        if not settled:
            message = (
                f"the omnigap is still {self.omnigap_:.2g} after {max_iter} steps: raise max_iter, "
                "lower the radius, or tame heavy-tailed columns"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, of shape (n, 2), strictly inside (0, 1)."""
        X = self._features(X)
        return both_classes(self.model_.predict_mean(X))

    def predict_index(self, X: ArrayLike) -> Floats:
        """The index w·x. It ranks rows as `predict_proba` does, without a flat link's ties."""
        rows = as_rows(self._features(X))
        return rows.finite(rows.index(self.model_.coef[0]))

    def predict_action(self, X: ArrayLike, loss: Loss) -> Actions:
        """The best action on each row under a link's matching loss, or under any other loss.

        The certificate covers links, `Log()` and `Squared()`, and no other loss.
        """
        X = self._features(X)
        return self.model_.predict_action(X, loss)

    def regret_bound(self, link: Loss, radius: float | None = None) -> float:
        """The most by which a linear model can beat `predict_action` on the training rows.

        The bound is for the matching loss of `link`, of any steepness, and for linear models whose
        norm on standardised columns is at most `radius`: `radius_` by default. `Log()` gives the
        bound against logistic regression, and `Squared()` that against linear regression.

        If the link takes every value that the model predicts, the linear model may also have any
        intercept. If not, it has none on standardised columns, and `radius` is at most `radius_`.
        """
        check_is_fitted(self, "model_")
        if isinstance(link, Log):
            return self.regret_bound(Logistic(), radius)
        if isinstance(link, Squared):  # at least twice the ramp's loss, and equal on probabilities
            return 2 * self.regret_bound(Ramp(), radius)
        if not isinstance(link, Link):
            raise TypeError(
                f"link must be a link such as omnitron.links.Probit(), Log() or Squared(), but is "
                f"{link!r}: the certificate covers matching losses only"
            )
        radius = self.radius_ if radius is None else as_number(radius, "radius", at_least=0)
        acting = self.model_.acting_link(link)
        if acting is not link and radius > self.radius_:
            raise ValueError(
                f"radius = {radius} exceeds radius_ = {self.radius_}, the most for which there is "
                "a bound if the link does not take every value that the model predicts"
            )
        overconfidence, gradient_norm = self._omnigap_terms
        return (
            overconfidence / acting.lipschitz if overconfidence else 0.0
        ) + radius * gradient_norm

    def _features(self, X: ArrayLike) -> Any:
        check_is_fitted(self, "model_")
        with _naming_the_column(X):
            return validate_data(self, X, reset=False, **_FEATURES)


@contextmanager
def _naming_the_column(X: Any) -> Iterator[None]:
    """Name the column that holds no numbers, and refuse a mask: scikit-learn does neither."""
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries: impute them first")
    try:
        yield
    except (TypeError, ValueError):
        for name in getattr(X, "columns", ()):
            as_floats(X[name], f"column {name!r} of X, which may need encoding,")
        raise
