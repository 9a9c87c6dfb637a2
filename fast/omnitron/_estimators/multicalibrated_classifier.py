"""`MulticalibratedClassifier`: repair a model's probabilities on groups."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from omnitron._estimators._columns import Coder, ColumnReader, Table
from omnitron._estimators._folds import N_FOLDS, deal
from omnitron._estimators._repair import fit_repair
from omnitron._estimators.base import BinaryClassifier, both_classes
from omnitron._validation import (
    NEAR_END,
    Floats,
    as_count,
    as_probabilities,
    as_unit_interval,
    as_weights,
    require_present,
)
from omnitron.losses import Actions, Loss, as_loss

_LEAST_SCORE = 1e-9  # scores nearer than this to 0 or 1 are moved in, to have finite log-odds


class MulticalibratedClassifier(BinaryClassifier):
    """Repair a binary model so that its probabilities are right on groups, and not only overall.

    The model's log-odds are recalibrated and shifted for each group, then corrected by rounds of
    histogram trees that see the group columns and the current prediction. A round is kept only if
    it lowers the log loss of held-out rows by more than chance would, so a good model is left
    alone. Its quality is measured and not proved: for a bound on the training rows, see
    `omnitron.multicalibration.multicalibrate`.

    The model to repair is one of `estimator`, `score_column`, and `scores` given to `fit` and to
    each prediction. With none of them the repair starts from the base rate. A frozen model and
    ready-made scores must not have been trained on the rows given to `fit`.

    Parameters
    ----------
    estimator : classifier, optional
        A clone is fitted to all rows, and the repair learns from its five-fold out-of-fold
        predictions. Wrap a fitted model in `sklearn.frozen.FrozenEstimator` to use it as it is.
    score_column : name or position, optional
        The column of `X` that holds the probability of `classes_[1]`. Unlike `scores`, it passes
        through pipelines and cross-validation.
    group_columns : list of names or positions, optional
        The columns whose labels, masks, ranges and intersections are the groups; by default all.
        They may hold text and missing values.
    max_rounds : int
        The most rounds to try, each of 40 trees. 0 only recalibrates and shifts groups.
    random_state : int, RandomState or None
        Chooses the held-out rows.

    Attributes
    ----------
    estimator_ : the fitted `estimator`, or None.
    n_rounds_ : the number of rounds of trees that held-out rows confirmed.
    """

    def __init__(
        self,
        estimator: Any = None,
        score_column: Any = None,
        group_columns: Any = None,
        *,
        max_rounds: int = 10,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.score_column = score_column
        self.group_columns = group_columns
        self.max_rounds = max_rounds
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        base = None if self.estimator is None else get_tags(self.estimator).input_tags
        tags.input_tags.allow_nan = base is None or base.allow_nan
        tags.input_tags.string = base is None or base.string
        tags.input_tags.sparse = base is None or base.sparse
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        scores: ArrayLike | None = None,
    ) -> Self:
        """Learn the repair. `scores` has shape (n,), or (n, 2) as from a `predict_proba`."""
        max_rounds = as_count(self.max_rounds, "max_rounds", at_least=0)
        if sum(source is not None for source in (self.estimator, self.score_column, scores)) > 1:
            raise ValueError("give the model to repair once: as estimator, score_column or scores")
        table = Table(X)
        require_present(y, "y")
        classes = validate_data(self, y=y)
        validate_data(self, table.data, y, skip_check_array=True)
        if len(classes) != table.n_rows:
            raise ValueError(f"y has {len(classes)} entries, but X has {table.n_rows} rows")
        weights = as_weights(sample_weight, table.n_rows)
        labels = self._encode_labels(classes, weights)
        seed = check_random_state(self.random_state).randint(2**31 - 1)

        self._needs_scores = scores is not None
        self._score_position = None
        if self.score_column is not None:
            self._score_position = table.position(self.score_column, "score_column")
        self._reader = ColumnReader.fit(table, self._group_positions(table))
        self._base_rate = float(np.float32(np.average(labels, weights=weights)))
        if self.estimator is None or isinstance(self.estimator, FrozenEstimator):
            self.estimator_ = self.estimator
            odds = self._base_log_odds(table, scores)
        else:
            odds = self._cross_fit(table.data, classes, weights, seed)

        numbers = np.column_stack([odds, self._reader(table)])
        rows, folds = deal(numbers, labels, weights, seed)
        odds, numbers = numbers[rows, 0], np.asfortranarray(numbers[rows, 1:])
        self._coder = Coder.fit(numbers, self._reader.is_text, folds.sum(axis=0))
        self._repair = fit_repair(self._coder(numbers), odds, labels[rows], folds, max_rounds)
        self.n_rounds_ = len(self._repair.rounds)
        return self

    def predict_proba(self, X: Any, *, scores: ArrayLike | None = None) -> Floats:
        """The repaired probabilities of the two classes, shape (n, 2), strictly inside (0, 1)."""
        check_is_fitted(self, "n_rounds_")
        table = Table(X)
        validate_data(self, table.data, reset=False, skip_check_array=True)
        if self._needs_scores and scores is None:
            raise ValueError(
                "fit was given scores, so predictions need scores too. Where they cannot be "
                "passed, as in cross-validation, put them in X and set score_column"
            )
        if scores is not None and not self._needs_scores:
            raise ValueError("scores are given, but fit was given none")
        odds = self._repair(self._coder(self._reader(table)), self._base_log_odds(table, scores))
        return both_classes(expit(odds).clip(NEAR_END, 1 - NEAR_END))

    def predict_action(self, X: Any, loss: Loss, *, scores: ArrayLike | None = None) -> Actions:
        """The best action for each row under `loss`, a member of `omnitron.losses` or a link."""
        return as_loss(loss).best_action(self.predict_proba(X, scores=scores)[:, 1])

    def _group_positions(self, table: Table) -> list[int]:
        columns = self.group_columns
        if columns is None:
            return [i for i in range(table.n_columns) if i != self._score_position]
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [columns]
        return sorted({table.position(column, "group_columns") for column in columns})

    def _base_log_odds(self, table: Table, scores: ArrayLike | None) -> Floats:
        if scores is not None:
            return _log_odds(scores, "scores", table.n_rows)
        if self._score_position is not None:
            return _log_odds(table.column(self._score_position), "score_column", table.n_rows)
        if self.estimator_ is None:
            return _log_odds(np.full(table.n_rows, self._base_rate), "the base rate", table.n_rows)
        method = _scoring_method(self.estimator_)
        output = getattr(self.estimator_, method)(table.data)
        if not np.array_equal(getattr(self.estimator_, "classes_", self.classes_), self.classes_):
            raise ValueError(
                f"estimator has the classes {self.estimator_.classes_}, but y has {self.classes_}"
            )
        return _model_log_odds(output, method, table.n_rows)

    def _cross_fit(self, X: Any, y: Any, weights: Floats | None, seed: int) -> Floats:
        """Fit `estimator_`, and return log-odds from clones that have not seen their row."""
        method = _scoring_method(self.estimator)
        is_first = y == self.classes_[0]
        rarest = int(min(is_first.sum(), (~is_first).sum()))
        if rarest < 2:
            raise ValueError("y has only 1 sample of a class, but fitting estimator needs two")
        options = {} if weights is None else _weight_options(self.estimator, weights)
        cv = StratifiedKFold(min(N_FOLDS, rarest), shuffle=True, random_state=seed)
        splits = cv.split(X, is_first)
        output = cross_val_predict(self.estimator, X, y, cv=splits, method=method, params=options)
        self.estimator_ = clone(self.estimator).fit(X, y, **options)
        return _model_log_odds(output, method, len(y))


def _weight_options(estimator: Any, weights: Floats) -> dict[str, Floats]:
    """The argument of `estimator.fit` that takes weights. A pipeline's go to its last step."""
    path = []
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        path.append(name)
    if not has_fit_parameter(estimator, "sample_weight"):
        warnings.warn(
            f"{type(estimator).__name__}.fit takes no sample_weight, "
            "so the weights apply to the repair alone",
            stacklevel=4,
        )
        return {}
    is_routed = get_config()["enable_metadata_routing"]
    return {"sample_weight" if is_routed else "__".join([*path, "sample_weight"]): weights}


def _scoring_method(estimator: Any) -> str:
    for method in ("predict_proba", "decision_function"):
        if hasattr(estimator, method):
            return method
    raise ValueError(
        f"estimator must have predict_proba or decision_function, but is {estimator!r}"
    )


def _model_log_odds(output: Any, method: str, n_rows: int) -> Floats:
    scores = output if method == "predict_proba" else expit(output)
    return _log_odds(scores, f"estimator.{method}(X)", n_rows)


def _log_odds(scores: ArrayLike, name: str, n_rows: int) -> Floats:
    p = as_unit_interval(scores, name)
    if p.ndim == 2 and p.shape[1] == 2 and np.allclose(p.sum(axis=1), 1, atol=1e-3):
        p = p[:, 1]
    odds: Floats = logit(np.clip(as_probabilities(p, name, n_rows), _LEAST_SCORE, 1 - _LEAST_SCORE))
    return odds
