"""A group report's columns, its conversions and how it prints."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from omnitron.losses import Costs, Log
from omnitron.metrics import group_report

Y, P, TEAM = [1, 1, 1, 0] * 50 + [1, 0] * 50, [0.4] * 200 + [0.55] * 100, ["a"] * 200 + ["b"] * 100


def test_each_column_has_its_worked_value():
    report = group_report(Y, P, TEAM)
    assert (report.labels, report.flagged) == (["a", "b"], ["a"])
    assert report.size.tolist() == [200, 100]
    assert report.accuracy == pytest.approx([0.25, 0.5])
    assert report.loss == pytest.approx([0.31, 0.2525])
    assert report.bias == pytest.approx([-0.35, 0.05])
    assert report.calibration_error == pytest.approx([0.35, 0.05])
    assert report.risk_gap == pytest.approx(0.0575)


def test_it_prints_a_table_and_a_verdict():
    assert str(group_report(Y, P, TEAM)).splitlines() == [
        "group  size  accuracy    loss  calibration     bias            interval",
        "a       200     0.250  0.3100       0.3500  -0.3500  [-0.4159, -0.2746]  *",
        "b       100     0.500  0.2525       0.0500  +0.0500  [-0.0652, +0.1652]",
        "",
        "* Flagged: 1 of 2 groups, at a false-alarm rate of 5% for all together.",
        "Bias is the mean of prediction minus label.",
        "Gap in risk: 0.0575, from b (size 100) up to a (size 200).",
    ]


def test_the_loss_is_charged_on_its_best_action():
    report = group_report(Y, P, TEAM, loss=Costs(false_positive=1, false_negative=5))
    assert report.loss == pytest.approx([0.25, 0.5])


def test_a_row_of_no_weight_adds_no_infinite_loss():
    report = group_report([1, 1], [0, 0.5], ["a", "a"], loss=Log(), sample_weight=[0, 1])
    assert report.loss == pytest.approx([np.log(2)])


def test_infinite_losses_give_no_nan():
    assert group_report([1, 1], [0, 0], ["a", "b"], loss=Log()).risk_gap == 0
    assert group_report([1, 1], [0, 1], ["a", "b"], loss=Log()).risk_gap == np.inf


def test_empty_and_small_groups_are_left_out():
    masks = {"nobody": np.zeros(300), "one": np.arange(300) == 0, "all": np.ones(300)}
    assert group_report(Y, P, masks).labels == ["one", "all"]
    assert group_report(Y, P, masks, min_size=2).labels == ["all"]
    with pytest.raises(ValueError, match="no group of at least min_size = 301"):
        group_report(Y, P, masks, min_size=301)


def test_a_small_group_is_left_out_of_a_column_of_labels():
    assert group_report(Y, P, TEAM, min_size=101).labels == ["a"]


def test_errors_in_neighbouring_bins_do_not_cancel():
    report = group_report([1, 0, 1, 0], [0.05, 0.15, 0.45, 0.55], ["a"] * 4)
    assert report.calibration_error == pytest.approx([2.2 / 4])


def test_accuracy_takes_the_likelier_label_and_0_on_a_tie():
    assert group_report([0, 0, 1], [0.25, 0.5, 0.75], ["a"] * 3).accuracy == [1]


@pytest.mark.parametrize(("allowed", "refused"), [(1e-12, 9e-13), (0.5, 0.6)])
def test_the_false_alarm_rate_has_limits(allowed, refused):
    assert group_report(Y, P, TEAM, false_alarm_rate=allowed).flagged == ["a"]
    with pytest.raises(ValueError, match="false_alarm_rate must be at"):
        group_report(Y, P, TEAM, false_alarm_rate=refused)


def test_an_impossible_row_of_no_weight_changes_no_verdict():
    weights = np.r_[np.tile([0.5, 0.7], 150), 0]
    assert group_report(
        [*Y, 1], [*P, 0], [*TEAM, "a"], n_bins=1, sample_weight=weights
    ).flagged == ["a"]


def test_a_table_of_rates_and_counts_equals_its_rows():
    table = group_report([0.75, 0.5], [0.4, 0.55], ["a", "b"], sample_weight=[200, 100])
    rows = group_report(Y, P, TEAM)
    assert table.to_frame().to_numpy(float) == pytest.approx(rows.to_frame().to_numpy(float))


def test_it_says_when_weights_were_read_as_counts():
    weights = [1, 2] * 150
    assert "Weights count" in str(group_report(Y, P, TEAM, sample_weight=weights))
    survey = group_report(Y, P, TEAM, sample_weight=weights, weight_kind="importance")
    assert "Weights count" not in str(survey)
    assert survey.size.tolist() == [200, 100]


def test_a_light_group_is_judged_like_a_heavy_one():
    weights = np.where(np.array(TEAM) == "a", 1e-250, 0.5)
    assert group_report(Y, P, TEAM, sample_weight=weights).flagged == ["a"]


def test_hard_predictions_with_no_bias_are_not_flagged():
    assert not group_report([0, 1, 0, 1] * 50 + [1], [0, 0, 1, 1] * 50 + [0], [0] * 201).flagged


def test_it_converts_to_pandas_with_labels_unchanged():
    frame = group_report(Y, P, [7] * 200 + [None] * 100).to_frame()
    assert frame.index.tolist() == [7, None]
    assert frame.loc[7, "flagged"]


def test_it_converts_to_polars():
    frame = pl.DataFrame(group_report(Y, P, TEAM).to_dict())
    assert frame.filter("flagged")["group"].to_list() == ["a"]


def test_a_long_report_prints_its_flagged_groups():
    labels = np.repeat(np.arange(500), 40)
    text = str(group_report((labels == 499) | (np.arange(20_000) % 2), [0.5] * 20_000, labels))
    assert [line.split()[0] for line in text.splitlines() if line.endswith("*")] == ["499"]
    assert "470 more" in text


def test_odd_names_keep_to_one_line_each():
    text = str(group_report([0, 1, 0], [0.5] * 3, ["two\nlines", "\x1b[2J", "x" * 500]))
    assert all(line.isprintable() and len(line) < 200 for line in text.splitlines())
    assert r"'two\nlines'" in text


@pytest.mark.parametrize("weights", ["none", "counts", "importance"])
def test_merging_alike_rows_changes_no_figure(weights):
    """Two columns let the rows be merged. The same groups as 19 masks combine in too many ways."""
    random = np.random.default_rng(0)
    a, b, p = random.integers(3, size=6000), random.integers(4, size=6000), random.beta(2, 3, 6000)
    y = random.random(6000) < p + 0.035 * a * b
    masks = {f"a={i}": a == i for i in range(3)} | {f"b={j}": b == j for j in range(4)}
    masks |= {f"a={i} & b={j}": (a == i) & (b == j) for i in range(3) for j in range(4)}
    counts = random.integers(3, size=6000)
    weights = {"none": None, "counts": counts, "importance": counts * random.random(6000)}[weights]
    merged, plain = (
        group_report(y, p, groups, sample_weight=weights) for groups in ({"a": a, "b": b}, masks)
    )
    assert 0 < len(merged.flagged) < 19
    pd.testing.assert_frame_equal(merged.to_frame(), plain.to_frame(), rtol=1e-10)  # rounding
