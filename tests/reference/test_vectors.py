"""The frozen vectors are current, and mean what their format says."""

from fractions import Fraction
from importlib.resources import files
from math import sqrt

import numpy as np
import pytest

from omnitron_reference import exact, vectors
from omnitron_reference.isotron import isotron
from omnitron_reference.population import Population
from omnitron_reference.vectors.generate import render


@pytest.mark.parametrize("name", vectors.NAMES)
def test_file_is_current(name):
    """To refresh: python -m omnitron_reference.vectors reference/omnitron_reference/vectors."""
    shipped = files(vectors).joinpath(f"{name}.json").read_text()
    assert shipped.splitlines() == render(name).splitlines()


def test_loaded_solver_inputs_give_the_expected_values():
    for vector in vectors.load("solver"):
        if vector["expected"] is not None:
            v = exact.bounded_isotonic_regression(**vector["input"])
            assert all(a == b for a, b in zip(v, vector["expected"], strict=True) if b is not None)


def test_exact_parts_add_up_to_the_expected_omnigap():
    """The parts are rounded, and neither is larger than the reach plus 10."""
    for vector in vectors.load("omnigap"):
        if vector["expected"] is not None:
            part = {name: Fraction(value) for name, value in vector["exact"].items()}
            total = part["calibration"] + sqrt(part["multiaccuracy_squared"])
            assert total == pytest.approx(vector["expected"], abs=1e-15 * (part["reach"] + 10))


@pytest.mark.parametrize("vector", vectors.load("isotron"), ids=lambda vector: vector["comment"])
def test_reference_isotron_follows_the_rational_run(vector):
    """Three steps of rounding, on numbers of order one."""
    options = dict(vector["input"])
    population = Population(options.pop("X"), options.pop("y"), options.pop("sample_weight", None))
    model, expected = isotron(population, **options), vector["expected"]
    assert model.coef == pytest.approx(np.array(expected["coef"]), abs=1e-14)
    assert pytest.approx(np.array(expected["heads"]), abs=1e-14) == model.heads(population.x).T
