"""The numbers that the talks work out."""

import numpy as np
import pytest

from proofs_checks.experiments import worked_numbers


def test_one_label_distribution_gives_both_the_mean_and_the_median(implementation):
    """The label is 0 with probability 0.4, and otherwise uniform on [0.8, 1]."""
    mean, median = worked_numbers.best_actions(implementation)
    assert mean == pytest.approx(0.54, abs=1e-7)  # the reference searches, to about 1e-8
    assert median == pytest.approx(5 / 6, abs=worked_numbers.BIN_WIDTH)


def test_a_low_overall_risk_hides_the_small_groups():
    as_given, normalised = worked_numbers.overall_risks()
    assert np.round([as_given, normalised], 4).tolist() == [0.0492, 0.0497]
    assert max(worked_numbers.GROUP_LOSSES) > 35 * normalised
