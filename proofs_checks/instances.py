"""Generated settings for the theorems, and the small populations that counterexamples share."""

from typing import NamedTuple

from hypothesis import strategies as st

from omnitron_reference.links import Link
from omnitron_reference.population import Array, Population, index
from tests import strategies as some

MAX_ROWS = 6  # few rows make for tight cases, and drawing rows is most of a check's time


class Instance(NamedTuple):
    """A population, the class of comparators, and one comparator: a w, and perhaps a link."""

    population: Population
    lipschitz: float
    radius: float
    w: Array
    link: Link | None = None
    min_slope: float = 0.0

    @property
    def bound(self):
        """LR."""
        return self.population.largest_norm * self.radius

    @property
    def reach(self):
        """The default M."""
        return self.bound + 1 / self.lipschitz

    @property
    def z(self):
        return index(self.population.x, self.w)

    @property
    def limits(self):
        """β and R, as keyword arguments."""
        return {"lipschitz": self.lipschitz, "radius": self.radius}


@st.composite
def instances(draw, **options):
    population = draw(some.populations(max_rows=MAX_ROWS, **options))
    lipschitz, radius = draw(some.lipschitz_constants), draw(some.radii)
    w = draw(some.comparators(population.x.shape[1], radius))
    return Instance(population, lipschitz, radius, w)


@st.composite
def linked_instances(draw, **options):
    case = draw(instances(**options))
    return case._replace(link=draw(some.continued_links(case.lipschitz, case.bound)))


@st.composite
def bi_lipschitz_instances(draw):
    """Instances with 0 < 2αLR ≤ 1, whose link has slope in [α, β] on [−LR, LR]."""
    population = draw(some.populations(max_rows=MAX_ROWS, allow_zero_mass=False))
    population.x[0, 0] = 1.0  # so that L > 0
    lipschitz, radius = draw(some.lipschitz_constants), draw(some.radii)
    bound = population.largest_norm * radius
    min_slope = draw(some.between(0.01, 1.0)) * min(0.5 / bound, 0.9 * lipschitz)
    link = draw(some.bi_lipschitz_links(lipschitz, min_slope, bound))
    w = draw(some.comparators(population.x.shape[1], radius))
    return Instance(population, lipschitz, radius, w, link, min_slope)


@st.composite
def predicted(draw, cases, n_heads=None, margin=0.0):
    """An instance, and arbitrary predictions on its rows."""
    instance = draw(cases)
    return instance, draw(some.predictions(len(instance.population), n_heads, margin))


@st.composite
def audited(draw, min_rows=1, max_rows=MAX_ROWS):
    """A population without features, and a class of tests on its rows."""
    population = draw(some.populations(min_rows, max_rows, n_features=0))
    return population, draw(some.bounded_tests(len(population), max_tests=3))


TWO_POINTS = Population([-1.0, 1.0], [0.0, 1.0])

# The sign of x gives the label eight times in nine, and yet x and the label are uncorrelated.
OUTLIERS = Population([-1, -1 / 8, 1 / 8, 1], [1, 0, 1, 0], [1, 8, 8, 1])
