"""A table's columns become numbers, and those become the codes that trees split."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from omnitron._estimators._columns import Bins, Coder, ColumnReader, Table

nan = np.nan


def test_a_position_counts_from_either_end():
    table = Table([[0, 0, 0]])
    assert [table.position(k, "column") for k in (-3, -1, 0, 2)] == [0, 2, 0, 2]
    for outside in (-4, 3):
        with pytest.raises(ValueError, match="3 unnamed columns"):
            table.position(outside, "column")


def test_the_limit_on_a_sparse_table_is_itself_allowed():
    table = Table(sparse.eye_array(10**4, 10**5))
    table.check_size(10**4)
    with pytest.raises(ValueError, match="the limit is 100,000,000"):
        table.check_size(10**4 + 1)


def test_new_rows_are_held_to_the_limit_too():
    reader = ColumnReader(dict.fromkeys(range(101)))
    with pytest.raises(ValueError, match="the limit is"):
        reader(Table(sparse.eye_array(10**6, 101)))


@pytest.mark.parametrize("X", [np.array([[1], [nan]]), np.ma.masked_equal([[1], [2]], 2)])
def test_an_array_may_have_gaps(X):
    assert_array_equal(Table(X).numbers(0), [1, nan])


def test_an_array_is_read_where_it_lies():
    X = np.ones((2, 1))
    assert np.shares_memory(Table(X).numbers(0), X)


def test_dates_of_any_kind_are_the_same_numbers():
    tokyo = timezone(timedelta(hours=9))
    days = [date(2020, 1, 2), datetime(2020, 1, 2), datetime(2020, 1, 2, 9, tzinfo=tokyo), None]
    expected = Table(np.array([["2020-01-02"]] * 3 + [["NaT"]], "M8[D]")).numbers(0)
    assert_array_equal(Table([[day] for day in days]).numbers(0), expected)


@pytest.mark.parametrize(
    ("values", "edges"),
    [
        ([3, 1, 1, 1, 1, 1, 2, 4], [1.5, 2.5, 3.5]),
        ([1, 1, 1, 1, 1, 1, 2, 3, 4, 5], [1.5, 2.5]),
        (range(12), [2.5, 5.5, 8.5]),
        ([0, 1, 2, 3] + [4] * 20, [3.5]),
    ],
)
def test_bins_part_every_value_or_else_follow_the_quantiles(values, edges):
    assert_array_equal(Bins.fit(np.array(values, float), max_bins=4).edges, edges)


@pytest.mark.parametrize(("values", "code"), [([0, 1, 2, 3, 4, 5, 6], 3), ([0, 1, nan], 2)])
def test_a_gap_has_its_own_code_if_training_had_one_and_otherwise_the_medians(values, code):
    assert Bins.fit(np.array(values, float))(np.array([nan])) == code


@pytest.mark.parametrize("is_text", [False, True])
@pytest.mark.parametrize(("weight", "is_kept"), [(9, False), (10, True)])
def test_a_column_must_set_apart_ten_observations(is_text, weight, is_kept):
    coder = Coder.fit(np.c_[[0.0, 1]], [is_text], np.array([weight, 50.0]))
    assert bool(coder.bins or coder.indicators) == is_kept


@pytest.mark.parametrize("n_labels", [64, 65])
def test_the_commonest_64_labels_get_indicators_and_any_more_get_bins(n_labels):
    labels = np.arange(n_labels)
    coder = Coder.fit(np.c_[labels] * 1.0, [True], 10.0 + labels)
    assert coder.indicators == [(0, label) for label in labels[::-1][:64]]
    assert len(coder.bins) == n_labels - 64
    assert_array_equal(coder(np.c_[labels] * 1.0)[::-1][:64, -64:], np.eye(64))


def test_a_column_of_text_hides_no_later_column():
    coder = Coder.fit(np.array([[0.0, 0], [1, 1]]), [True, False], np.full(2, 50.0))
    assert [position for position, _ in coder.bins] == [1]
