"""Quantities that several theorems speak of. Given fractions, the polynomial ones are exact."""

import numpy as np

from omnitron_reference.losses import bernoulli_loss
from omnitron_reference.population import Population, index


def as_sample(population):
    """The same distribution with labels 0 and 1: every row with label 0, then again with 1."""
    weights = np.tile(population.weights, 2) * np.append(1 - population.y, population.y)
    return Population(np.tile(population.x, (2, 1)), np.repeat([0, 1], len(population)), weights)


def gradient(population, p):
    """g = E[(p − y) x]."""
    return population.mean((p - population.y)[:, None] * population.x)


def squared_error(population, p):
    """E (p − y)²."""
    return population.mean((p - population.y) ** 2)


def regret(population, link, action, comparator):
    """How much more the action's matching loss is than the comparator's, in expectation."""
    mine, theirs = (link.matching_loss(t, population.y) for t in (action, comparator))
    return population.mean(mine) - population.mean(theirs)


def expected_loss(population, loss, action):
    """E ℓ(label, action), for labels 0 and 1."""
    return population.mean(bernoulli_loss(loss, population.y, action))


def cut_terms(population, p, lipschitz, reach):
    """(M − 1/β) E[r; p > θ] − M E[r; p < θ], for θ at both ends and between distinct values."""
    r = p - population.y
    aboves = [p >= level for level in np.unique(p)] + [np.zeros(len(p), dtype=bool)]
    return [
        (reach - 1 / lipschitz) * population.mean(r * above) - reach * population.mean(r * ~above)
        for above in aboves
    ]


def slope_term(population, p, lipschitz):
    """c = E[(p − y) p] / β."""
    return population.mean((p - population.y) * p) / lipschitz


def calibration_part(population, p, lipschitz, reach):
    """The most that E[(p − y) f(p)] can be, in closed form."""
    return slope_term(population, p, lipschitz) + max(cut_terms(population, p, lipschitz, reach))


def oracle_error(population, p, w, lipschitz, reach):
    """The most that E[(p − y)(f(p) − w·x)] can be, for the w along which p was fitted."""
    along_w = population.mean((p - population.y) * index(population.x, w))
    return calibration_part(population, p, lipschitz, reach) - along_w
