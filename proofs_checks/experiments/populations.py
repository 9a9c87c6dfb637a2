"""Known distributions, samples from them, and the best linear models on them."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from omnitron import OmnitronClassifier
from omnitron_reference.population import Population
from proofs_checks.definitions import as_sample


def standard_points(n_points, n_features):
    """Skewed, correlated rows. Columns are standardised, so all learners share one ball."""
    random = np.random.default_rng(0)
    x = random.random((n_points, n_features)) ** 2 + 0.5 * random.random((n_points, 1))
    return (x - x.mean(axis=0)) / x.std(axis=0)


def agnostic(n_points=2048, n_features=4, interaction=1.0):
    """A population that no single-index model fits."""
    x = standard_points(n_points, n_features)
    linear = x @ np.cos(np.arange(n_features) * 2.0) * 2 / np.sqrt(n_features)
    return Population(x, expit(linear + interaction * (x[:, 0] * x[:, 1] - np.sin(2 * x[:, 2]))))


def draw(population, n, seed):
    """n independent rows, and labels 0 and 1 for them."""
    random = np.random.default_rng([n, seed])
    rows = random.choice(len(population), n, p=population.mass)
    return population.x[rows], (random.random(n) < population.y[rows]).astype(float)


def fit_to_population(population, rows_each=1000, **options):
    """The default learner, given each point under both labels, as if `rows_each` times in all."""
    sample = as_sample(population)
    return OmnitronClassifier(**options).fit(sample.x, sample.y, sample.weights * rows_each)


def matching_loss(population, link, action):
    return population.mean(link.matching_loss(action, population.y))


def least_linear_loss(population, link, radius):
    """The least matching loss of any w·x with |w| ≤ radius."""
    x, y = population.x, population.y
    best = minimize(
        lambda w: matching_loss(population, link, x @ w),
        np.zeros(x.shape[1]),
        jac=lambda w: (population.mass * (link(x @ w) - y)) @ x,
        constraints={"type": "ineq", "fun": lambda w: radius**2 - w @ w, "jac": lambda w: -2 * w},
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    if not best.success:
        raise RuntimeError(f"the best linear model was not found: {best.message}")
    return best.fun
