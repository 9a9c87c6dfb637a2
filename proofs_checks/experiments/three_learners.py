"""The Omnitron, calibrated multiaccuracy and multicalibration: what the same regret costs each."""

import pickle
from typing import NamedTuple

import numpy as np

from omnitron import OmnitronClassifier, isotron
from omnitron.links import Logistic, PiecewiseLinear, Probit, Ramp
from omnitron.multicalibration import Linear, calibrated_multiaccuracy, multicalibrate
from proofs_checks.experiments import drawing
from proofs_checks.experiments.populations import agnostic, draw, least_linear_loss, matching_loss
from proofs_checks.results import Plot, Table, Tolerance, markdown

LIPSCHITZ, RADIUS = 1.0, 3.0
LINKS = [Logistic(), Probit(), Ramp(), PiecewiseLinear([-2, -1.5, 1, 2], [0, 0.5, 0.5, 1])]
SIZES = 2 ** np.arange(6, 17)
TARGETS = 0.1, 0.03, 0.01
SEEDS = range(3)
ALPHAS = 0.16, 0.08, 0.04, 0.02, 0.01, 0.005, 0.0025
MOST_ROUNDS = 200


class Outcome(NamedTuple):
    regret: float
    parts: float  # heads or rounds
    kilobytes: float


# A learner yields its candidates: a model, the number of its parts, and a way to get its heads.
def default_learner(x, y):
    model = OmnitronClassifier().fit(x, y).model_
    yield model, len(model.coef), model.predict_heads


def averaged_isotron(x, y):
    model = isotron(x, y, lipschitz=LIPSCHITZ, radius=RADIUS, n_iter=round(np.sqrt(len(y))))
    yield model, len(model.coef), model.predict_heads


def boosting(learn):
    def learner(x, y):
        for alpha in ALPHAS:
            partition = learn(x, y, Linear(), alpha=alpha, max_rounds=MOST_ROUNDS)
            yield partition, partition.n_rounds, lambda x, fit=partition: fit.predict(x)[:, None]

    return learner


LEARNERS = {
    "`OmnitronClassifier`": default_learner,
    "Isotron, √n heads": averaged_isotron,
    "Calibrated multiaccuracy": boosting(calibrated_multiaccuracy),
    "Multicalibration boosting": boosting(multicalibrate),
}


class Judge:
    """The regret on a population, for the worst of the links, against its best linear model."""

    def __init__(self, population):
        self.population = population
        bound = population.largest_norm * RADIUS
        self.links = [link.continued(bound, LIPSCHITZ) for link in LINKS]
        self.least = [least_linear_loss(population, link, RADIUS) for link in self.links]

    def outcome(self, model, parts, predict_heads):
        heads = predict_heads(self.population.x)
        losses = [
            matching_loss(self.population, link, link.inverse(heads).mean(axis=1))
            for link in self.links
        ]
        return Outcome(max(np.subtract(losses, self.least)), parts, len(pickle.dumps(model)) / 1000)

    def best(self, learner, n):
        """The mean outcome over the seeds, of the candidate whose mean regret is least."""
        runs = [
            [self.outcome(*candidate) for candidate in learner(*draw(self.population, n, seed))]
            for seed in SEEDS
        ]
        return min(Outcome(*means) for means in np.mean(runs, axis=0))


def cost(outcomes, target):
    """The rows, parts and size at the first sample size whose regret is within the target."""
    for n, outcome in zip(SIZES, outcomes, strict=True):
        if outcome.regret <= target:
            return n, f"{outcome.parts:.0f}", f"{outcome.kilobytes:.0f}"
    return f"over {SIZES[-1]}", "", ""


def run():
    judge = Judge(agnostic(n_points=8192, interaction=0.2))
    outcomes = {name: [judge.best(learner, n) for n in SIZES] for name, learner in LEARNERS.items()}
    regrets = {name: [each.regret for each in found] for name, found in outcomes.items()}
    cells = [[f"{regret:.4f}" for regret in column] for column in regrets.values()]
    text = markdown(["Rows", *regrets], zip(SIZES, *cells, strict=True))
    yield Table(text, Tolerance(0.05, 3e-4), "regret")
    rows = [
        [target, name, *cost(outcomes[name], target)] for target in TARGETS for name in outcomes
    ]
    text = markdown(["Regret", "Learner", "Rows", "Heads or rounds", "Pickled, kB"], rows)
    yield Table(text, Tolerance(0.1, 1), "cost")
    yield Plot("three_learners", figure(regrets))


def figure(regrets):
    whole, ax = drawing.panels()
    colours = drawing.GREEN, drawing.BLUE, drawing.ORANGE, drawing.RED
    for (name, values), colour in zip(regrets.items(), colours, strict=True):
        ax.plot(SIZES, values, "o-", color=colour, label=name.replace("`", ""))
    ax.axhline(0, color=drawing.GREY, linewidth=0.8)
    ax.set_yscale("symlog", linthresh=1e-3, linscale=0.5)
    ax.set_ylim(min(-1e-3, 2 * min(map(min, regrets.values()))), 1)
    ax.set(xscale="log", xlabel="rows", ylabel="regret on the population, worst link")
    whole.legend(loc="outside right center", frameon=False)
    return whole
