"""Losses, and the best action under each, for every `predict_action`.

| Loss | Labels | Best action |
|---|---|---|
| `Squared()` | real | the mean |
| `Absolute()` | real | the median |
| `Pinball(q)` | real | the q-quantile |
| `Log()` | 0, 1 | the probability of 1 |
| `Hinge()` | 0, 1 | -1 or 1 |
| `Costs(false_positive=, false_negative=)` | 0, 1 | 0 or 1 |
| `ActionTable({name: losses})` | a finite set | a name |
| `Custom(function, bounds= or actions=)` | real | found by search |

A classifier's labels 0 and 1 stand for `classes_[0]` and `classes_[1]`. Among equally good actions
the built-in losses choose the smallest, and a finite set its first.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron import _action_search
from omnitron._validation import (
    Floats,
    as_finite,
    as_floats,
    as_number,
    as_unit_interval,
    as_vector,
    require,
)

__all__ = [
    "Absolute",
    "ActionTable",
    "Costs",
    "Custom",
    "Hinge",
    "Log",
    "Loss",
    "Pinball",
    "Squared",
]

Actions: TypeAlias = NDArray[Any]  # numbers, except where the user has named the actions


class Loss(ABC):
    """The cost `loss(y, action)` of taking an action when the label turns out to be `y`.

    A subclass for labels 0 and 1 defines `_expected` and `_best_action`, which are given checked
    float64 arrays of any shape.
    """

    def __call__(self, y: ArrayLike, action: ArrayLike) -> Floats:
        """The loss, elementwise. If labels are 0 and 1, a fractional `y` is the chance of a 1."""
        return self._expected(as_unit_interval(y, "y"), self._as_actions(action))

    def expected(self, p: ArrayLike, action: ArrayLike) -> Floats:
        """`p loss(1, action) + (1 - p) loss(0, action)`, elementwise, with 0 · ∞ = 0."""
        return self._expected(as_unit_interval(p, "p"), self._as_actions(action))

    def best_action(self, p: ArrayLike) -> Actions:
        """The action of least expected loss if the label is 1 with probability `p`, else 0."""
        return self._best_action(as_unit_interval(p, "p"))

    def best_action_under(self, labels: ArrayLike, probabilities: ArrayLike) -> Actions:
        """The action of least expected loss under each of several label distributions.

        `labels` has shape (k,), and `probabilities` shape (n, k) with rows that sum to 1.
        Returns n actions.
        """
        values = as_vector(labels, "labels")
        table = as_unit_interval(probabilities, "probabilities")
        if table.ndim != 2 or table.shape[1] != len(values):
            raise ValueError(
                f"probabilities must have a row for each distribution and {len(values)} columns, "
                f"one for each label, but has shape {table.shape}"
            )
        totals = table.sum(axis=1)
        require(abs(totals - 1) <= 1e-5, totals, "the row sums of probabilities", "be 1")
        return self._best_action_under(values, table / totals[:, None])

    @abstractmethod
    def _expected(self, p: Floats, action: Actions) -> Floats: ...

    @abstractmethod
    def _best_action(self, p: Floats) -> Actions: ...

    def _best_action_under(self, labels: Floats, probabilities: Floats) -> Actions:
        rule = f"lie in [0, 1] for {type(self).__name__}, a loss on binary labels"
        require((labels >= 0) & (labels <= 1), labels, "labels", rule)
        return self._best_action(np.minimum(probabilities @ labels, 1))

    def _as_actions(self, action: ArrayLike) -> Actions:
        actions = as_floats(action, "action")
        require(~np.isnan(actions), actions, "action", "not be NaN")
        return actions


def as_loss(loss: object) -> Loss:
    """Check the `loss` argument of a `predict_action`."""
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, type) and issubclass(loss, Loss):
        advice = f"is the class {loss.__name__}: make an instance, {loss.__name__}(...)"
    elif callable(loss):
        advice = "is a function: wrap it, as in omnitron.losses.Custom(function, bounds=(0, 1))"
    else:
        advice = f"is {loss!r}: pass one such as omnitron.losses.Squared()"
    raise TypeError(f"loss must be a loss or a link, but {advice}")


def _mix(p: Floats, if_zero: Floats, if_one: Floats) -> Floats:
    """The mean of two losses, where a label that cannot occur costs nothing."""
    if not (np.isfinite(if_zero).all() and np.isfinite(if_one).all()):
        if_zero, if_one = np.where(p < 1, if_zero, 0), np.where(p > 0, if_one, 0)
    mean: Floats = p * if_one + (1 - p) * if_zero
    return mean


class _AnyLabelLoss(Loss):
    """A loss that takes `y` at its face value: 0.5 is a label, and not a coin toss."""

    def __call__(self, y: ArrayLike, action: ArrayLike) -> Floats:
        return self._value(as_finite(y, "y"), self._as_actions(action))

    def _expected(self, p: Floats, action: Actions) -> Floats:
        return _mix(p, self._value(np.zeros(()), action), self._value(np.ones(()), action))

    @abstractmethod
    def _value(self, y: Floats, action: Actions) -> Floats: ...


@dataclass(frozen=True)
class Squared(_AnyLabelLoss):
    """`(y - action)²`. The best action is the mean."""

    def _value(self, y: Floats, action: Actions) -> Floats:
        return np.square(y - action)

    def _best_action(self, p: Floats) -> Actions:
        return p.copy()

    def _best_action_under(self, labels: Floats, probabilities: Floats) -> Actions:
        return probabilities @ labels


@dataclass(frozen=True)
class Pinball(_AnyLabelLoss):
    """`q` per unit that the action falls short of `y`, and `1 - q` per unit that it exceeds it.

    The best action is the q-quantile.
    """

    q: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", as_number(self.q, "q", at_least=0, at_most=1))

    def _value(self, y: Floats, action: Actions) -> Floats:
        return np.maximum(self.q * (y - action), (self.q - 1) * (y - action))

    def _best_action(self, p: Floats) -> Actions:
        return np.where((p > 1 - self.q) | (p == 1), 1.0, 0.0)

    def _best_action_under(self, labels: Floats, probabilities: Floats) -> Actions:
        order = np.argsort(labels)
        below = np.cumsum(probabilities[:, order], axis=1)
        reached = (below >= self.q * below[:, -1:]) & (below > 0)
        quantiles: Floats = labels[order[np.argmax(reached, axis=1)]]
        return quantiles


@dataclass(frozen=True)
class Absolute(_AnyLabelLoss):
    """`|y - action|`. The best action is the median."""

    def _value(self, y: Floats, action: Actions) -> Floats:
        return np.abs(y - action)

    def _best_action(self, p: Floats) -> Actions:
        return Pinball(0.5)._best_action(p)

    def _best_action_under(self, labels: Floats, probabilities: Floats) -> Actions:
        return Pinball(0.5)._best_action_under(labels, probabilities)


@dataclass(frozen=True)
class Log(Loss):
    """`-log(action)` if the label is 1, else `-log(1 - action)`. The action is a probability."""

    def _as_actions(self, action: ArrayLike) -> Actions:
        return as_unit_interval(action, "action")

    def _expected(self, p: Floats, action: Actions) -> Floats:
        with np.errstate(divide="ignore"):
            return _mix(p, -np.log1p(-action), -np.log(action))

    def _best_action(self, p: Floats) -> Actions:
        return p.copy()


@dataclass(frozen=True)
class Hinge(Loss):
    """`max(0, 1 - action)` if the label is 1, else `max(0, 1 + action)`. The best action is ±1."""

    def _expected(self, p: Floats, action: Actions) -> Floats:
        return _mix(p, np.maximum(0, 1 + action), np.maximum(0, 1 - action))

    def _best_action(self, p: Floats) -> Actions:
        return np.where(p > 0.5, 1.0, -1.0)


class Costs(Loss):
    """The costs of the two mistakes of a yes-or-no decision, each a number or one for each row.

    Action 1 costs `false_positive` if the label is 0; action 0 costs `false_negative` if it is 1.
    An action between them is the chance of taking action 1.
    """

    def __init__(self, *, false_positive: ArrayLike = 1.0, false_negative: ArrayLike = 1.0) -> None:
        self.false_positive = _as_cost(false_positive, "false_positive")
        self.false_negative = _as_cost(false_negative, "false_negative")

    def __repr__(self) -> str:
        return f"Costs(false_positive={self.false_positive}, false_negative={self.false_negative})"

    def _as_actions(self, action: ArrayLike) -> Actions:
        return as_unit_interval(action, "action")

    def _expected(self, p: Floats, action: Actions) -> Floats:
        self._check_rows(np.broadcast_shapes(p.shape, action.shape))
        return _mix(p, self.false_positive * action, self.false_negative * (1 - action))

    def _best_action(self, p: Floats) -> Actions:
        self._check_rows(p.shape)
        return np.where(p * self.false_negative > (1 - p) * self.false_positive, 1.0, 0.0)

    def _check_rows(self, shape: tuple[int, ...]) -> None:
        for name, cost in vars(self).items():
            if cost.ndim and shape and cost.shape != shape:
                raise ValueError(
                    f"{name} has {len(cost)} entries, one for each row, "
                    f"but the predictions have shape {shape}"
                )


def _as_cost(cost: ArrayLike, name: str) -> Floats:
    costs = as_finite(cost, name)
    require(costs >= 0, costs, name, "not be negative")
    return (as_vector(costs, name) if costs.ndim else costs).copy()


class ActionTable(Loss):
    """Named actions, each with its loss for every label.

    `table` maps a name to one loss for each of `labels`; a gain is a negative loss.

    >>> loan = ActionTable({"approve": (0, 5), "review": (0.4, 0.4), "refuse": (1, 0)})
    >>> loan.best_action([0.05, 0.3, 0.9]).tolist()
    ['approve', 'review', 'refuse']
    """

    def __init__(self, table: Mapping[Any, ArrayLike], *, labels: ArrayLike = (0, 1)) -> None:
        if not isinstance(table, Mapping) or not table:
            raise ValueError("table must be a dict from each action's name to its losses")
        self.labels = as_vector(labels, "labels").copy()
        if len(np.unique(self.labels)) < len(self.labels):
            raise ValueError(f"labels must be distinct, but are {self.labels}")
        self.actions = _as_names(table, "table")
        self.losses = np.array(
            [as_vector(row, f"table[{name!r}]", len(self.labels)) for name, row in table.items()]
        )

    def __repr__(self) -> str:
        table = dict(zip(self.actions.tolist(), self.losses.tolist(), strict=True))
        return f"ActionTable({table}, labels={self.labels.tolist()})"

    def __call__(self, y: ArrayLike, action: ArrayLike) -> Floats:
        if set(self.labels) == {0, 1}:
            return super().__call__(y, action)
        columns = _positions(as_finite(y, "y"), self.labels, "label")
        losses: Floats = self.losses[self._as_actions(action), columns]
        return losses

    def _as_actions(self, action: ArrayLike) -> Actions:
        kind = object if self.actions.dtype == object else None
        return _positions(np.asarray(action, dtype=kind), self.actions, "action")

    def _columns(self, labels: Floats) -> Floats:
        return self.losses[:, _positions(labels, self.labels, "label")]

    def _expected(self, p: Floats, action: Actions) -> Floats:
        if_zero, if_one = self._columns(_action_search.BINARY).T
        return _mix(p, if_zero[action], if_one[action])

    def _best_action(self, p: Floats) -> Actions:
        table = np.column_stack([1 - p.ravel(), p.ravel()])
        return self._best_action_under(_action_search.BINARY, table).reshape(p.shape)

    def _best_action_under(self, labels: Floats, probabilities: Floats) -> Actions:
        return self.actions[_action_search.best_row(self._columns(labels), probabilities)]


def _as_names(actions: Iterable[Any], name: str) -> Actions:
    """An array that gives each name back as it was: numpy would turn `1` beside `"a"` into text."""
    names = list(actions)
    if not names:
        raise ValueError(f"{name} must hold at least one action")
    if all(isinstance(name, str) for name in names) or all(map(np.isreal, names)):
        return np.array(names)
    return np.fromiter(names, dtype=object)


def _positions(values: NDArray[Any], known: NDArray[Any], kind: str) -> NDArray[np.intp]:
    positions = np.full(values.shape, -1)
    for position in range(len(known)):
        positions[values == known[position, ...]] = position
    if np.any(positions < 0):
        stranger = values[positions < 0].tolist()[0]
        raise ValueError(f"the table has no {kind} {stranger!r}: it has {known.tolist()}")
    return positions


class Custom(_AnyLabelLoss):
    """Your own loss: `function(y, action)`, elementwise on two numpy arrays of one shape.

    Give either `actions`, a finite set of numbers or names, or `bounds=(low, high)`, a range.
    Within bounds the best of 4,097 evenly spaced actions is refined by golden-section search.
    That places the minimum of a convex loss to 1e-7 of the range, or as well as rounding in its
    values allows. For any other loss it is never worse than the best of that grid.

    >>> cubic = Custom(lambda y, action: abs(y - action) ** 3, bounds=(0, 1))
    >>> cubic.best_action([0.2, 0.5]).round(6).tolist()
    [0.333333, 0.5]
    """

    def __init__(
        self,
        function: Callable[[Floats, Actions], ArrayLike],
        *,
        bounds: tuple[float, float] | None = None,
        actions: Iterable[Any] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, but is {function!r}")
        self.function, self.bounds = function, bounds
        if actions is not None and bounds is None:
            self.actions = _as_names(actions, "actions")
        elif bounds is not None and actions is None:
            low, high = as_vector(bounds, "bounds", 2)
            if not low < high:
                raise ValueError(f"bounds must be (low, high) with low < high, but is {bounds}")
            self.actions = np.linspace(low, high, 4097)
        else:
            raise ValueError("give one of bounds=(low, high) and actions=[...], to search within")

    def __repr__(self) -> str:
        within = f"actions={self.actions}" if self.bounds is None else f"bounds={self.bounds}"
        return f"Custom({self.function!r}, {within})"

    def _as_actions(self, action: ArrayLike) -> Actions:
        if self.actions.dtype.kind == "f":
            return super()._as_actions(action)
        return np.asarray(action, dtype=object if self.actions.dtype == object else None)

    def _value(self, y: Floats, action: Actions) -> Floats:
        y, action = np.broadcast_arrays(y, action)
        try:
            with np.errstate(all="ignore"):
                result = self.function(y, action)
        except (TypeError, ValueError) as error:
            error.add_note("Custom passes arrays: wrap a function of scalars in numpy.vectorize")
            raise
        losses = as_floats(result, "the result of function")
        if losses.shape != y.shape:
            raise ValueError(
                f"function must return a loss for each entry, shape {y.shape}, "
                f"but returned shape {losses.shape}"
            )
        if not np.all(defined := losses > -np.inf):
            where = np.argmin(defined)
            raise ValueError(
                f"function({y.flat[where]}, {action.flat[where]}) = {losses.flat[where]}, "
                "but a loss must be a number: mend the function, or leave that action out"
            )
        return losses

    def _best_action(self, p: Floats) -> Actions:
        search = _action_search.Search(self._value, self.actions, self.bounds is not None)
        return search.for_probabilities(p.ravel()).reshape(p.shape)

    def _best_action_under(self, labels: Floats, probabilities: Floats) -> Actions:
        search = _action_search.Search(self._value, self.actions, self.bounds is not None)
        return search.for_distributions(labels, probabilities)
