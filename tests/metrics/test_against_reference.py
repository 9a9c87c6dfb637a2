"""Each exact measure equals its definition in the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from omnitron import metrics
from omnitron_reference import calibration as reference
from omnitron_reference.population import Population

ROUNDING = 1e-12  # sums of at most 30 terms
LINEAR_PROGRAM = 1e-7  # cvxpy solves to about 1e-8

# A grid makes ties and values on the edges of bins common.
unit = st.integers(0, 20).map(lambda i: i / 20) | st.floats(0, 1)
bin_counts = st.integers(1, 25)


@st.composite
def cases(draw, weight=st.integers(0, 5) | st.floats(1e-6, 1e6)):  # noqa: B008
    n = draw(st.integers(1, 30))
    p = draw(arrays(float, n, elements=unit))
    # Beside predictions of only 0 and 1, fractional labels are refused as swapped arguments.
    fractional = draw(st.booleans()) and set(p) != {0, 1}
    y = draw(arrays(float, n, elements=unit if fractional else st.integers(0, 1)))
    weights = draw(arrays(float, n, elements=weight))
    weights[draw(st.integers(0, n - 1))] += 1
    return Population(None, y, weights), p


def columns(data, n, elements):
    return data.draw(arrays(float, (n, data.draw(st.integers(1, 3))), elements=elements))


def draw_groups(data, n):
    """Groups of any kind, and the same as a matrix of tests."""
    kind = data.draw(st.sampled_from(["labels", "masks", "tests"]))
    if kind != "labels":
        table = columns(data, n, st.integers(0, 1) if kind == "masks" else st.floats(-1, 1))
        return table, table
    table = columns(data, n, st.integers(2, 4))
    subsets = [subset for subset in np.ndindex((2,) * table.shape[1]) if any(subset)]
    masks = [np.all(table * subset == row * subset, axis=1) for subset in subsets for row in table]
    return table, np.transpose(masks)


def fast(metric, population, p, *arguments):
    return metric(population.y, p, *arguments, sample_weight=population.weights)


@given(cases())
def test_bias(case):
    assert fast(metrics.bias, *case) == pytest.approx(reference.bias(*case), abs=ROUNDING)


@given(cases())
def test_calibration_error_on_level_sets(case):
    expected = reference.calibration_error(*case)
    assert fast(metrics.calibration_error, *case, None) == pytest.approx(expected, abs=ROUNDING)


@given(cases(), bin_counts)
def test_calibration_error_in_uniform_bins(case, n_bins):
    expected = reference.binned_calibration_error(*case, reference.uniform_bins(case[1], n_bins))
    assert fast(metrics.calibration_error, *case, n_bins) == pytest.approx(expected, abs=ROUNDING)


@given(cases(weight=st.integers(0, 1000)), bin_counts)
def test_calibration_error_in_quantile_bins(case, n_bins):
    """With whole weights a level is on an edge or far from it, so rounding decides nothing."""
    expected = reference.binned_calibration_error(*case, reference.quantile_bins(*case, n_bins))
    actual = fast(metrics.calibration_error, *case, n_bins, "quantile")
    assert actual == pytest.approx(expected, abs=ROUNDING)


@given(cases())
def test_smooth_calibration_error(case):
    expected = reference.smooth_calibration_error(*case)
    assert fast(metrics.smooth_calibration_error, *case) == pytest.approx(
        expected, abs=LINEAR_PROGRAM
    )


@given(cases(), st.data())
def test_multiaccuracy_error(case, data):
    groups, tests = draw_groups(data, len(case[1]))
    expected = reference.multiaccuracy_error(*case, tests)
    assert fast(metrics.multiaccuracy_error, *case, groups) == pytest.approx(expected, abs=ROUNDING)


@given(cases(), st.data())
def test_multicalibration_error(case, data):
    groups, tests = draw_groups(data, len(case[1]))
    expected = reference.multicalibration_error(*case, tests)
    actual = fast(metrics.multicalibration_error, *case, groups, None)
    assert actual == pytest.approx(expected, abs=ROUNDING)


@given(cases(), st.data())
def test_a_report_holds_the_measures_of_each_group_alone(case, data):
    population, p = case
    labels = data.draw(arrays(int, len(p), elements=st.integers(0, 3)))
    report = fast(metrics.group_report, *case, labels)
    assert report.labels == sorted(set(labels[population.weights > 0]))
    for i, label in enumerate(report.labels):
        group = Population(None, population.y, population.weights * (labels == label))
        expected = (
            group.mean(p - group.y),
            group.mean(group.y * (1 - p) ** 2 + (1 - group.y) * p**2),
            reference.binned_calibration_error(group, p, reference.uniform_bins(p, 10)),
        )
        actual = report.bias[i], report.loss[i], report.calibration_error[i]
        assert actual == pytest.approx(expected, abs=ROUNDING)
