"""Groups are read the same way from every container, in any row order."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from omnitron._groups import read_groups


def members(groups, n_rows, **options):
    """Each group's label and row numbers, in the groups' order."""
    grouping, matrix = read_groups(groups, n_rows, **options).membership()
    rows = [np.flatnonzero(column).tolist() for column in matrix.toarray().T]
    return list(zip(grouping.labels, rows, strict=True))


def categorical(values):
    return pd.Series(values, dtype="category")


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pl.Series, categorical])
@pytest.mark.parametrize(
    ("low", "high"), [("a", "b"), (2, 10), (-3, 10**15), (False, True), (0.5, 1)]
)
def test_a_label_column_gives_its_sorted_labels(container, low, high):
    column = container([type(low)(high), low, type(low)(high)])
    assert members(column, 3) == [(low, [1]), (high, [0, 2])]


@pytest.mark.parametrize(
    "column",
    [
        [7, None, float("nan")],
        np.array([7, np.nan, np.nan], dtype=np.float32),
        np.ma.array([7, 8, 9], mask=[0, 1, 1]),
        pd.Series([7, None, None], dtype="Int64"),
        pd.Series([7, pd.NA, pd.NaT], dtype=object),
        pl.Series([7, None, None]),
    ],
)
def test_missing_labels_form_one_group(column):
    assert members(column, 3) == [(7, [0]), (None, [1, 2])]
    assert members({"age": column}, 3) == [("age=7", [0]), ("age is missing", [1, 2])]


def test_labels_of_mixed_types_stay_apart():
    assert members(["1", 1, "1"], 3) == [(1, [1]), ("1", [0, 2])]


def test_dates_are_labels():
    column = np.array(["2020-01-02", "NaT", "2020-01-01"], dtype="datetime64[ns]")
    assert members({"day": column}, 3)[0] == ("day=2020-01-01 00:00:00", [2])


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
def test_several_columns_give_the_intersections_that_occur(table):
    assert members(table({"sex": ["M", "F", "F"], "old": [1, 1, 0]}), 3) == [
        ("sex=F", [1, 2]),
        ("sex=M", [0]),
        ("old=0", [2]),
        ("old=1", [0, 1]),
        ("sex=F & old=0", [2]),
        ("sex=F & old=1", [1]),
        ("sex=M & old=1", [0]),
    ]


@pytest.mark.parametrize(("depth", "count"), [(1, 4), (2, 10), (3, 14), (4, 15), (9, 15)])
def test_depth_limits_the_columns_in_an_intersection(depth, count):
    assert len(members([["a", "b", "c", "d"]], 1, depth=depth)) == count


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("dtype", [bool, np.int64, np.uint8, float])
def test_zeros_and_ones_are_masks_and_never_row_numbers(table, dtype):
    masks = {"b": [0, 0, 1, 1], "a": [0, 1, 1, 1], "nobody": [0, 0, 0, 0]}
    masks = table({name: np.array(mask, dtype) for name, mask in masks.items()})
    assert members(masks, 4) == [("b", [2, 3]), ("a", [1, 2, 3]), ("nobody", [])]


def test_a_missing_entry_of_a_mask_is_false():
    assert members({"a": pd.array([True, None, False])}, 3) == [("a", [0])]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": [0, 2]}, r"groups\['a'\] has shape \(2,\).*row numbers are not accepted"),
        (["a", "b"], "each of the 3 rows"),
        ("sex", "groups must be a column of labels"),
        (None, "groups must be a column of labels"),
        ({}, "no columns"),
        (sparse.eye_array(3), "groups is sparse"),
        ({None: [0, 1, 1]}, "named None"),
        ([[0], [1, 2], [2]], "must hold labels"),
        (pd.DataFrame([[1, 2]] * 3, columns=["a", "a"]), r"has shape \(3, 2\)"),
        (np.arange(120).reshape(3, 40), "fewer columns or a lower depth"),
    ],
)
def test_unreadable_groups_get_an_error_that_names_the_cause(groups, message):
    with pytest.raises(ValueError, match=message):
        read_groups(groups, 3)


def test_a_stored_grouping_places_new_rows():
    grouping, _ = read_groups({"a": [0, 1, 2], "b": [0, 1, 1]}, 3).membership()
    grouping = pickle.loads(pickle.dumps(grouping))
    # Alone, these columns would be read as masks.
    known = grouping.membership({"b": [1], "a": [1]}, 1)
    assert [grouping.labels[i] for i in known.nonzero()[1]] == ["a=1", "b=1", "a=1 & b=1"]
    unseen = grouping.membership({"a": [5], "b": [0]}, 1)
    assert [grouping.labels[i] for i in unseen.nonzero()[1]] == ["b=0"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [({"b": [1]}, r"defined by the columns \['a'\]"), ({"a": [2]}, "hold masks")],
)
def test_a_stored_grouping_refuses_other_columns(groups, message):
    grouping, _ = read_groups({"a": [0, 1]}, 2).membership()
    with pytest.raises(ValueError, match=message):
        grouping.membership(groups, 1)


def test_memory_does_not_grow_with_rows_times_groups():
    n_rows, n_groups = 50_000, 5_000
    labels = np.arange(n_rows) % n_groups
    tracemalloc.start()
    read_groups(labels, n_rows).membership()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < n_rows * n_groups / 20


def test_categories_count_only_where_they_occur():
    column = pd.Categorical(["b", None, "a"], categories=["z", "b", "a"])
    assert members(column, 3) == [("a", [2]), ("b", [0]), (None, [1])]


def test_the_last_of_127_categories_is_read():
    """pandas keeps their codes in signed bytes."""
    assert members(pd.Categorical([125, 126], categories=range(127)), 2) == [(125, [0]), (126, [1])]


def test_a_stored_grouping_refuses_an_empty_table():
    grouping, _ = read_groups([0, 1], 2).membership()
    with pytest.raises(ValueError, match="groups has no rows"):
        grouping.membership([], 0)
