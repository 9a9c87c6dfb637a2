"""Recovery of a planted single-index model, whose link is far from logistic."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from omnitron import OmnitronClassifier, isotron
from omnitron.links import PiecewiseLinear
from omnitron_reference.population import Population
from proofs_checks.definitions import squared_error
from proofs_checks.experiments import drawing
from proofs_checks.experiments.populations import draw, standard_points
from proofs_checks.results import Plot, Table, Tolerance, markdown

LINK = PiecewiseLinear([-1.5, -0.8, 0.5, 1.0], [0.05, 0.4, 0.4, 0.9])
DIRECTION = np.array([4, -4, 3, -2, 1, 1, -1, 1, 0, 0]) / 7  # of norm 1
SIZES = 250, 1000, 4000, 16000, 64000
SEEDS = range(5)


# Each returns a direction, and a function from rows to probabilities.
def default_learner(x, y):
    model = OmnitronClassifier().fit(x, y).model_
    return model.coef[0], model.predict_mean


def best_isotron_head(x, y):
    """Told the planted β and R. The head is chosen by its squared error on the sample."""
    model = isotron(x, y, lipschitz=LINK.lipschitz, radius=1.0, n_iter=200, step_size=0.5)
    best = np.argmin(((model.predict_heads(x) - y[:, None]) ** 2).sum(axis=0))
    return model.coef[best], lambda rows: model.links[best](rows @ model.coef[best])


def logistic_regression(x, y):
    model = LogisticRegression(tol=1e-8, max_iter=1000).fit(x, y)
    return model.coef_[0], lambda rows: model.predict_proba(rows)[:, 1]


LEARNERS = {
    "`OmnitronClassifier`": default_learner,
    "Isotron's best head": best_isotron_head,
    "Logistic regression": logistic_regression,
}


def errors(population, w, predict):
    angle = np.degrees(np.arccos(w @ DIRECTION / np.linalg.norm(w)))
    return squared_error(population, predict(population.x)), angle


def run():
    x = standard_points(8192, len(DIRECTION))
    population = Population(x, LINK(x @ DIRECTION))
    fits = {
        name: [[learner(*draw(population, n, seed)) for seed in SEEDS] for n in SIZES]
        for name, learner in LEARNERS.items()
    }
    means = {
        name: np.mean([[errors(population, *fit) for fit in runs] for runs in by_size], axis=1).T
        for name, by_size in fits.items()
    }
    rows = [[name, *(f"{error:.5f}" for error in found[0])] for name, found in means.items()]
    yield Table(
        markdown(["E (p − y)² at n =", *SIZES], rows), Tolerance(0.05, 2e-5), "planted-error"
    )
    rows = [[name, *(f"{angle:.1f}" for angle in found[1])] for name, found in means.items()]
    yield Table(
        markdown(["Degrees off at n =", *SIZES], rows), Tolerance(0.05, 0.1), "planted-angle"
    )
    yield Plot("planted", figure({name: by_size[-2][0] for name, by_size in fits.items()}, means))


def figure(fits, means):
    whole, left, right = drawing.panels(2, width=8.5)
    z = np.linspace(-2.2, 2.2, 441)
    left.plot(z, LINK(z), color="#CCCCCC", linewidth=6, label="Planted link")
    for name, colour in zip(fits, (drawing.GREEN, drawing.BLUE, drawing.ORANGE), strict=True):
        _, predict = fits[name]
        left.plot(z, predict(np.outer(z, DIRECTION)), color=colour, label=name.replace("`", ""))
        right.loglog(SIZES, means[name][0], "o-", color=colour)
    left.set(xlabel="planted index", ylabel=f"probability, from {SIZES[-2]:,} rows")
    right.set(xlabel="rows", ylabel="squared distance from the truth")
    left.legend(frameon=False)
    return whole
