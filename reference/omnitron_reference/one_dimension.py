"""One feature: pool adjacent violators, and the double-index model (Hu, Tian and Yang, 2025)."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from omnitron_reference.links import Link, interpolate
from omnitron_reference.population import Array, Population, average


@dataclass(frozen=True)
class MonotoneFit:
    """A calibrated fit: its value and the population's mass at each distinct x."""

    knots: Array
    values: Array
    mass: Array

    def __call__(self, x: ArrayLike) -> Array:
        """Linear between the knots and constant beyond them."""
        return interpolate(x, self.knots, self.values)

    def expected_proper_loss(self, link: Link) -> float:
        """E ℓ(p, y) on the fitted population. As E[y | p] = p, the labels are not needed."""
        return float(average(link.proper_loss(self.values, self.values), self.mass))


@dataclass(frozen=True)
class DoubleIndexModel:
    """The increasing fit and the decreasing fit."""

    increasing: MonotoneFit
    decreasing: MonotoneFit

    def choose(self, link: Link) -> MonotoneFit:
        """The fit with the lower proper loss; the increasing one if they tie."""
        return min(self.increasing, self.decreasing, key=lambda f: f.expected_proper_loss(link))

    def action(self, x: ArrayLike, link: Link) -> Array:
        """f(p), for the chosen fit p."""
        return link.inverse(self.choose(link)(x))


def pool_adjacent_violators(population: Population, increasing: bool = True) -> MonotoneFit:
    """The monotone function of the one feature nearest to y, found in rational arithmetic."""
    if population.x.shape[1] != 1:
        raise ValueError(f"x must have one column, not {population.x.shape[1]}")
    x, rational = population.x[:, 0], population.in_fractions()
    knots = np.unique(x[population.weights > 0])
    mass = rational.mass
    sign = 1 if increasing else -1

    blocks: list[tuple[Fraction, Fraction, int]] = []  # mean label, mass, number of knots
    for knot in knots:
        rows = x == knot
        blocks.append((average(rational.y[rows], mass[rows]), mass[rows].sum(), 1))
        while len(blocks) > 1 and sign * blocks[-2][0] > sign * blocks[-1][0]:
            (y1, mass1, size1), (y2, mass2, size2) = blocks.pop(), blocks.pop()
            pooled = mass1 + mass2
            blocks.append(((y1 * mass1 + y2 * mass2) / pooled, pooled, size1 + size2))

    values = [float(mean) for mean, _, size in blocks for _ in range(size)]
    return MonotoneFit(knots, np.array(values), np.array([float(sum(mass[x == k])) for k in knots]))


def double_index_model(population: Population) -> DoubleIndexModel:
    """Fit both directions, and leave the choice until the loss is known."""
    return DoubleIndexModel(
        pool_adjacent_violators(population), pool_adjacent_violators(population, increasing=False)
    )
