"""A filter means the same whatever holds its values."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin import Index, NearkinError
from nearkin.search import ABSENT, Filters, up_to

DAYS = [date(2020, 1, 1), date(2020, 1, 2), None, date(2020, 1, 3)]
MOMENTS = [day and datetime(day.year, day.month, day.day) for day in DAYS]
EAST = timezone(timedelta(hours=5))
DATES = [
    DAYS,
    MOMENTS,
    [moment and moment.replace(tzinfo=UTC).astimezone(EAST) for moment in MOMENTS],
    np.array(DAYS, "M8[D]"),
    list(np.array(DAYS, "M8[ns]")),
    pd.Series(MOMENTS, dtype="M8[ns]"),
    list(pd.Series(MOMENTS, dtype="M8[ns]")),
    pd.Series(MOMENTS).dt.tz_localize("UTC").dt.tz_convert(EAST),
    pl.Series(DAYS),
    pl.Series(MOMENTS).dt.replace_time_zone("UTC"),
]
BIG = [2**60, 2**60 + 1, None, 2**60 + 2]


def eligible(**filters):
    rows = up_to(Index(np.arange(4.0)[:, None]), [[0]], 4, Filters(**filters))[1]
    return rows[rows != ABSENT].tolist()


def check_second_against_all(stored, asked):
    assert eligible(before=(stored, asked[1:2])) == [0]
    assert eligible(same=(stored, asked[1:2])) == [1]
    assert eligible(groups=(stored, asked[1:2])) == [0, 2, 3]
    assert eligible(before=(stored, asked[2:3])) == []
    assert eligible(same=(stored, asked[2:3])) == [2]


@pytest.mark.parametrize("stored", DATES)
def test_dates_of_any_type_and_unit_meet(stored):
    for asked in DATES:
        check_second_against_all(stored, asked)


def test_durations_meet():
    spans = [timedelta(-1), timedelta(2), None, timedelta(3)]
    check_second_against_all(pd.Series(spans, dtype="m8[ns]"), spans)


def test_nanoseconds_count_beside_a_date_that_they_cannot_hold():
    stored = np.array([-2, -1, "NaT", 1], "M8[ns]")
    check_second_against_all(stored, list(pd.Series(stored)))
    assert eligible(before=(stored, np.array(["9999-12-31"], "M8[D]"))) == [0, 1, 3]


@pytest.mark.parametrize(
    "stored",
    [
        pl.Series(BIG),
        pd.Series(BIG, dtype="Int64"),
        np.ma.masked_equal([each or 0 for each in BIG], 0),
    ],
)
def test_a_missing_integer_does_not_blur_the_rest(stored):
    check_second_against_all(stored, BIG)


def test_a_list_of_tensors(torch):
    assert eligible(same=(list(torch.arange(4) % 2), [1])) == [1, 3]


def test_a_mask_of_objects():
    assert eligible(allowed=pd.Series([True, False] * 2, dtype=object)) == [0, 2]


def test_a_self_search_with_keys_of_mixed_shape():
    keys = [(1, 2), 3, 3, (1, 2)]
    assert Index(np.eye(4)).search(None, 1, same=(keys, keys))[1].ravel().tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (np.arange(4).astype("M8[ns]"), [2]),
        (np.arange(4).astype("m8[ns]"), [2]),
        (pd.Categorical(["low", "high"] * 2, ["low", "high"], ordered=True), ["high"]),
        (pl.Series(["low", "high"] * 2, dtype=pl.Enum(["low", "high"])), ["high"]),
    ],
)
def test_an_order_that_would_be_a_guess_is_refused(stored, asked):
    with pytest.raises(NearkinError, match="before"):
        eligible(before=(stored, asked))
