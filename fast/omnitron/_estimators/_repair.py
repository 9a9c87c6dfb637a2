"""Repair a model's log-odds: recalibrate them, then boost with trees while held-out rows agree.

scikit-learn's trees cannot start from given log-odds s, but they do not need to. Weight each row
by |y - σ(s)|, and the log-odds of the weighted labels are the true log-odds minus s: an ordinary
classifier fitted with those weights estimates the correction.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from omnitron._estimators._columns import Bins, Codes
from omnitron._estimators._folds import LEAST_FOR_TREES
from omnitron._validation import Floats

# Evidence is a likelihood-ratio statistic. By chance, recalibration's three parameters pass their
# threshold one time in ten, and a round's one positive step passes its threshold one time in 20.
_RECALIBRATION_EVIDENCE = 6.25
_ROUND_EVIDENCE = 2.71
# Folds take turns at being held out until they have shown this many rows of the rarer label.
_HELD_OUT_EVENTS = 500
# Trees that refit half of the log-odds also remove the base model's own noise. Later rounds keep
# the log-odds whole, which suits a fault confined to a few groups.
_FIRST_ROUND_TRUST = 0.5
_TREES = {"max_iter": 40, "learning_rate": 0.15, "l2_regularization": 5.0, "min_samples_leaf": 1}
_MAX_LEAVES = 64


@dataclass(frozen=True)
class Recalibration:
    """A smooth shift of the log-odds, which stays constant beyond those it was fitted on."""

    coef: Floats
    low: float
    high: float

    @classmethod
    def fit(cls, odds: Floats, y: Floats, weights: Floats) -> Recalibration:
        coef, evidence = _logistic_fit(_basis(odds), odds, y, weights, ridge=4.0)
        james_stein = 1 - 2 / evidence if evidence > _RECALIBRATION_EVIDENCE else 0.0
        return cls(james_stein * coef, odds.min(), odds.max())

    def __call__(self, odds: Floats) -> Floats:
        return odds + _basis(np.clip(odds, self.low, self.high)) @ self.coef


def _basis(odds: Floats) -> Floats:
    """Platt scaling, and a term that can tame extreme log-odds while it leaves mild ones."""
    return np.column_stack([np.ones(len(odds)), odds, 2 * np.arcsinh(odds)])


@dataclass(frozen=True)
class Correction:
    """Trees on the columns and the current log-odds: groups crossed with levels of prediction."""

    trees: HistGradientBoostingClassifier
    levels: Bins
    trust: float

    @classmethod
    def fit(
        cls, codes: Codes, odds: Floats, y: Floats, weights: Floats, trust: float, n_leaves: int
    ) -> Correction:
        levels = Bins.fit(odds, max_bins=64)
        trees = HistGradientBoostingClassifier(
            max_leaf_nodes=n_leaves, early_stopping=False, random_state=0, **_TREES
        )
        surprise = 2 * expit(trust * odds * (1 - 2 * y))
        trees.fit(np.column_stack([codes, levels(odds)]), y, sample_weight=weights * surprise)
        return cls(trees, levels, trust)

    def __call__(self, codes: Codes, odds: Floats) -> Floats:
        found: Floats = self.trees.decision_function(np.column_stack([codes, self.levels(odds)]))
        return found - (1 - self.trust) * odds


@dataclass(frozen=True)
class Repair:
    """The recalibration, then for each round its step and one correction for each fold."""

    recalibration: Recalibration
    rounds: list[tuple[float, list[Correction]]]

    def __call__(self, codes: Codes, odds: Floats) -> Floats:
        chains = self.recalibration(odds)[None, :]
        for step, corrections in self.rounds:
            chains = _advance(chains, codes, corrections, step)
        mean: Floats = chains.mean(axis=0)
        return mean


def fit_repair(codes: Codes, odds: Floats, y: Floats, folds: Floats, max_rounds: int) -> Repair:
    """`folds[k, i]` is the weight that row i has in fold k, in units of one observation."""
    weights = folds.sum(axis=0)
    recalibration = Recalibration.fit(odds, y, weights)
    n_events = min(weights @ y, weights @ (1 - y))
    held_out = folds[: math.ceil(len(folds) * _HELD_OUT_EVENTS / max(n_events, 1))]
    training = [np.delete(folds, k, axis=0).sum(axis=0) for k in range(len(held_out))]
    rounds: list[tuple[float, list[Correction]]] = []
    if weights.sum() < LEAST_FOR_TREES or not all(w @ y and w @ (1 - y) for w in training):
        return Repair(recalibration, rounds)

    # Each fold has its own chain of corrections, which never sees that fold's rows.
    chains = np.tile(recalibration(odds), (len(held_out), 1))
    chain_of, row_of = np.nonzero(held_out)
    n_leaves = int(np.clip(math.cbrt(n_events), 4, _MAX_LEAVES))
    for attempt in range(max_rounds):
        trust = _FIRST_ROUND_TRUST if attempt == 0 else 1.0
        corrections, shifts = [], []
        for k, (chain, fold) in enumerate(zip(chains, training, strict=True)):
            seen, unseen = fold > 0, row_of[chain_of == k]
            fit = Correction.fit(codes[seen], chain[seen], y[seen], fold[seen], trust, n_leaves)
            corrections.append(fit)
            shifts.append(fit(codes[unseen], chain[unseen]) if len(unseen) else np.empty(0))
        judges = chains[chain_of, row_of], y[row_of], held_out[chain_of, row_of]
        (step,), evidence = _logistic_fit(np.concatenate(shifts)[:, None], *judges, ridge=0.1)
        accepted = step > 0 and evidence > _ROUND_EVIDENCE
        if accepted:
            rounds.append((min(step, 1.5), corrections))
        # A step near 1 or above means that the trees ran out before the signal did.
        unfinished = accepted and step > 0.8 and evidence > 0.01 * _deviance(*judges)
        if attempt > 0 and not unfinished:
            break
        if accepted:
            chains = _advance(chains, codes, corrections, rounds[-1][0])
        if unfinished and attempt > 0:
            n_leaves = min(2 * n_leaves, _MAX_LEAVES)
    return Repair(recalibration, rounds)


def _advance(chains: Floats, codes: Codes, corrections: list[Correction], step: float) -> Floats:
    chains = np.broadcast_to(chains, (len(corrections), len(codes)))
    shifts = [correct(codes, chain) for correct, chain in zip(corrections, chains, strict=True)]
    return chains + step * np.array(shifts)


def _deviance(odds: Floats, y: Floats, weights: Floats) -> float:
    return float(2 * weights @ np.logaddexp(0, odds * (1 - 2 * y)))


def _logistic_fit(
    basis: Floats, odds: Floats, y: Floats, weights: Floats, ridge: float
) -> tuple[Floats, float]:
    """The best shift `basis @ coef` of the log-odds, by Newton's method, and the deviance saved."""

    def objective(coef: Floats) -> float:
        return _deviance(odds + basis @ coef, y, weights) + ridge * float(coef @ coef)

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
