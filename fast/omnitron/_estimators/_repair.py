"""Repair a model's log-odds: mend the plain faults, then boost trees while held-out rows agree.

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
from omnitron._estimators._shifts import (
    ONE_SIDED_EVIDENCE,
    GroupShifts,
    Recalibration,
    deviance,
    logistic_fit,
)
from omnitron._estimators._trees import bins_for, threads_for
from omnitron._validation import Floats

# Folds take turns at being held out until they have shown this many rows of the rarer label.
_HELD_OUT_EVENTS = 500
# Trees that refit half of the log-odds also remove the base model's own noise. Later rounds keep
# the log-odds whole, which suits a fault confined to a few groups.
_FIRST_ROUND_TRUST = 0.5
_TREES = {"max_iter": 40, "learning_rate": 0.15, "l2_regularization": 5.0, "min_samples_leaf": 1}
_MAX_LEAVES = 64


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
        codes = np.column_stack([codes, levels(odds)])
        trees = HistGradientBoostingClassifier(
            max_leaf_nodes=n_leaves,
            max_bins=bins_for(codes),
            early_stopping=False,
            random_state=0,
            **_TREES,
        )
        surprise = 2 * expit(trust * odds * (1 - 2 * y))
        with threads_for(codes):
            trees.fit(codes, y, sample_weight=weights * surprise)
        return cls(trees, levels, trust)

    def __call__(self, codes: Codes, odds: Floats) -> Floats:
        found: Floats = self.trees.decision_function(np.column_stack([codes, self.levels(odds)]))
        return found - (1 - self.trust) * odds


@dataclass(frozen=True)
class Repair:
    """Two simple shifts, then for each round its step and one correction for each fold."""

    recalibration: Recalibration
    group_shifts: GroupShifts
    rounds: list[tuple[float, list[Correction]]]

    def __call__(self, codes: Codes, odds: Floats) -> Floats:
        chains = self.group_shifts(codes, self.recalibration(odds))[None, :]
        for step, corrections in self.rounds:
            chains = _advance(chains, codes, corrections, step)
        mean: Floats = chains.mean(axis=0)
        return mean


def fit_repair(codes: Codes, odds: Floats, y: Floats, folds: Floats, max_rounds: int) -> Repair:
    """`folds[k, i]` is the weight that row i has in fold k, in units of one observation."""
    weights = folds.sum(axis=0)
    recalibration = Recalibration.fit(odds, y, weights)
    group_shifts = GroupShifts.fit(codes, recalibration(odds), y, weights)
    n_events = min(weights @ y, weights @ (1 - y))
    held_out = folds[: math.ceil(len(folds) * _HELD_OUT_EVENTS / max(n_events, 1))]
    training = [np.delete(folds, k, axis=0).sum(axis=0) for k in range(len(held_out))]
    rounds: list[tuple[float, list[Correction]]] = []
    has_both_labels = all(fold @ y and fold @ (1 - y) for fold in training)
    if weights.sum() < LEAST_FOR_TREES or not has_both_labels:
        return Repair(recalibration, group_shifts, rounds)

    # Each fold has its own chain of corrections, which never sees that fold's rows.
    chains = np.tile(group_shifts(codes, recalibration(odds)), (len(held_out), 1))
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
        (step,), evidence = logistic_fit(np.concatenate(shifts)[:, None], *judges, ridge=0.1)
        accepted = step > 0 and evidence > ONE_SIDED_EVIDENCE
        if accepted:
            rounds.append((min(step, 1.5), corrections))
        # A step near 1 or above means that the trees ran out before the signal did.
        unfinished = accepted and step > 0.8 and evidence > 0.02 * deviance(*judges)
        if attempt > 0 and not unfinished:
            break
        if accepted:
            chains = _advance(chains, codes, corrections, rounds[-1][0])
        if unfinished and attempt > 0:
            n_leaves = min(2 * n_leaves, _MAX_LEAVES)
    return Repair(recalibration, group_shifts, rounds)


def _advance(chains: Floats, codes: Codes, corrections: list[Correction], step: float) -> Floats:
    chains = np.broadcast_to(chains, (len(corrections), len(codes)))
    shifts = [correct(codes, chain) for correct, chain in zip(corrections, chains, strict=True)]
    return chains + step * np.array(shifts)
