"""Shifts of the log-odds with so few parameters that a likelihood-ratio test can judge them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from omnitron._estimators._columns import Codes
from omnitron._validation import Floats

# Evidence is the deviance that a shift saves. Chance gives one positive parameter this much one
# time in 20, and recalibration's three theirs one time in four, when the shift is shrunk by half.
ONE_SIDED_EVIDENCE = 2.71
_RECALIBRATION_EVIDENCE = 4.0
_MAX_LABELS = 16  # a column with more values is a measurement, and is left to the trees
_MAX_GROUPS = 64  # more are left to the trees too


@dataclass(frozen=True)
class Recalibration:
    """A smooth shift of the log-odds, which stays constant beyond those it was fitted on."""

    coef: Floats
    low: float
    high: float

    @classmethod
    def fit(cls, odds: Floats, y: Floats, weights: Floats) -> Recalibration:
        coef, evidence = logistic_fit(_basis(odds), odds, y, weights, ridge=4.0)
        james_stein = 1 - 2 / evidence if evidence > _RECALIBRATION_EVIDENCE else 0.0
        return cls(james_stein * coef, odds.min(), odds.max())

    def __call__(self, odds: Floats) -> Floats:
        return odds + _basis(np.clip(odds, self.low, self.high)) @ self.coef


def _basis(odds: Floats) -> Floats:
    """Platt scaling, and a term that can tame extreme log-odds while it leaves mild ones."""
    return np.column_stack([np.ones(len(odds)), odds, 2 * np.arcsinh(odds)])


@dataclass(frozen=True)
class GroupShifts:
    """A constant shift for each group `column == code`, as a normal random effect.

    A round of trees has one step for its signal and its noise, so with few rows it mends a plain
    bias only in part. The effects' variance is the one of greatest marginal likelihood.
    """

    groups: list[tuple[int, int]]
    coef: Floats

    @classmethod
    def fit(cls, codes: Codes, odds: Floats, y: Floats, weights: Floats) -> GroupShifts:
        groups = [
            (column, code)
            for column, last in enumerate(codes.max(axis=0).tolist())
            if last < _MAX_LABELS
            for code in range(last == 1, last + 1)  # a mask is one group, not two
        ]
        if 0 < len(groups) <= _MAX_GROUPS:
            members = _members(codes, groups)
            variance, evidence = _effect_variance(members, expit(odds), y, weights)
            if evidence > ONE_SIDED_EVIDENCE:
                return cls(groups, logistic_fit(members, odds, y, weights, 1 / variance)[0])
        return cls([], np.zeros(1))

    def __call__(self, codes: Codes, odds: Floats) -> Floats:
        return odds + _members(codes, self.groups) @ self.coef


def _members(codes: Codes, groups: list[tuple[int, int]]) -> Floats:
    """Shape (rows, 1 + groups): all rows, then each group."""
    masks = [codes[:, column] == code for column, code in groups]
    return np.array([np.ones(len(codes)), *masks]).T


def _effect_variance(members: Floats, p: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """The best variance, and its likelihood ratio against zero, by Laplace's approximation at p."""
    curvature, axes = np.linalg.eigh((members.T * (weights * p * (1 - p))) @ members)
    slope = axes.T @ (members.T @ (weights * (y - p)))
    variances = np.geomspace(1e-4, 4, 50)[:, None]
    widening = 1 + variances * np.maximum(curvature, 0)
    evidence = (variances * slope**2 / widening - np.log(widening)).sum(axis=1)
    return float(variances[evidence.argmax(), 0]), float(evidence.max())


def deviance(odds: Floats, y: Floats, weights: Floats) -> float:
    return float(2 * weights @ np.logaddexp(0, odds * (1 - 2 * y)))


def logistic_fit(
    basis: Floats, odds: Floats, y: Floats, weights: Floats, ridge: float
) -> tuple[Floats, float]:
    """The best shift `basis @ coef` of the log-odds, by Newton's method, and the deviance saved."""

    def objective(coef: Floats) -> float:
        return deviance(odds + basis @ coef, y, weights) + ridge * float(coef @ coef)

    coef = np.zeros(basis.shape[1])
    before = value = objective(coef)
    for _ in range(100):
        p = expit(odds + basis @ coef)
        slope = basis.T @ (weights * (y - p)) - ridge * coef
        curvature = (basis.T * (weights * p * (1 - p))) @ basis + ridge * np.eye(len(coef))
        step = np.linalg.lstsq(curvature, slope)[0]
        while slope @ step > 1e-4 and (trial := objective(coef + step)) >= value:
            step /= 2
        if slope @ step <= 1e-4:  # the deviance that the step would save
            break
        coef, value = coef + step, trial
    return coef, before - value + ridge * float(coef @ coef)
