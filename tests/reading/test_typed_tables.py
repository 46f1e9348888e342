"""What pandas, Arrow and Parquet know of a table besides its cells."""

import os
import uuid
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nearkin
from nearkin.reading import read_table, write_table

RNG = np.random.default_rng(0)
NOISE = pd.DataFrame({"x": RNG.random(200), "y": np.repeat(["a", "b"], 100)})
SHUFFLED = NOISE.set_axis(np.arange(200) * 7).sample(frac=1, random_state=0)
KEY = uuid.UUID("b9a5cadc-ed64-4337-9edc-cce059ac7489")
JSON = pa.array(['{"a":1}', None], pa.json_())


@pytest.fixture
def parquet(tmp_path):
    def parquet(table, name="table.parquet"):
        pq.write_table(pa.table(table), tmp_path / name)
        return tmp_path / name

    return parquet


def kinds(source, **keywords):
    return {column.name: column.kind for column in read_table(source, **keywords).layout.columns}


def test_a_saved_index_is_an_id_in_every_container(parquet, save):
    path = parquet(SHUFFLED)
    frame = pl.read_parquet(path)
    for source in (path, pa.table(SHUFFLED), frame, save(frame.write_csv())):
        assert kinds(source) == {"x": "number", "y": "category", "__index_level_0__": "id"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.reset_index().to_csv(index=False),
        lambda frame: frame.reset_index(names="Unnamed: 0").to_csv(),
    ],
    ids=["blank", "reset", "saved twice"],
)
def test_an_index_that_repeats_is_an_id_too(save, saved):
    for frame in (pd.concat([NOISE, NOISE]), NOISE.sample(300, replace=True, random_state=0)):
        *index, x, y = kinds(save(saved(frame))).values()
        assert (set(index), x, y) == ({"id"}, "number", "category")


@pytest.mark.parametrize(("name", "levels"), [("", 3), ("index", 5), ("Column1", 40)])
def test_a_first_column_that_is_no_index_is_a_number(save, name, levels):
    path = save(f"{name},y\n" + "".join(f"{n % levels},a\n" for n in range(100)))
    assert next(iter(kinds(path).values())) == "number"


def test_a_saved_index_gives_the_model_of_the_frame(parquet):
    saved, direct = (nearkin.train(data, "y", k=5) for data in (parquet(SHUFFLED), SHUFFLED))
    assert saved.predict(NOISE).equals(direct.predict(NOISE))


def test_a_named_index_is_an_id_that_can_be_put_to_use(parquet):
    days = pd.date_range("2024-01-01", periods=200, name="day")
    frame = NOISE.sample(frac=1, random_state=0).set_index([days, pd.Index([3, 5] * 100, name="n")])
    for source in (parquet(frame), pa.table(frame)):
        assert kinds(source) == {"x": "number", "y": "category", "day": "id", "n": "id"}
        assert kinds(source, kinds={"n": "number"})["n"] == "number"
        nearkin.train(source, "y", time="day", id_column="day", k=3, distance="plain")


def test_a_named_range_index_is_not_lost(parquet):
    table = pa.table(NOISE[:3].set_axis(pd.RangeIndex(10, 16, 2, name="key")))
    for source in (table, parquet(table)):
        assert read_table(source).values["key"].to_list() == ["10", "12", "14"]
    assert "key" not in kinds(table[:2])


def test_a_file_with_a_saved_index_joins_one_without(parquet):
    assert list(kinds([parquet(SHUFFLED), parquet(NOISE, "plain.parquet")])) == ["x", "y"]


def test_an_old_model_still_finds_an_index_that_it_learnt_from(parquet):
    path, name = parquet(SHUFFLED), "__index_level_0__"
    old = replace(read_table(path, kinds={name: "number"}).layout, reader_version=1)
    assert read_table(path, layout=old, required=[name]).values[name].to_list() == [*SHUFFLED.index]


@pytest.mark.parametrize("spell", [int, str])
def test_a_categorical_of_digits_gives_classes_as_the_user_wrote_them(parquet, spell):
    labels = [spell(n // 10) for n in range(200)]
    frame = pd.DataFrame({"x": np.arange(200) // 10 + 0.5, "y": pd.Categorical(labels)})
    arrow = pa.table({"x": frame["x"], "y": pa.array(labels).dictionary_encode()})
    for source in (frame, arrow, parquet(frame), {"x": frame["x"], "y": frame["y"]}):
        assert kinds(source)["y"] == "category"
    for source in (frame, parquet(frame)):
        assert nearkin.train(source, "y", k=1).predict(frame)["prediction"].to_list() == labels


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["1", "20"])])
def test_one_categorical_among_joined_files_is_enough(save, tmp_path, dtype):
    frame = pl.DataFrame({"Code": ["1", "20"]}, {"Code": dtype})
    frame.write_parquet(tmp_path / "b.parquet")
    assert kinds(frame) == {"Code": "category"}
    joined = read_table([save("code\n3\n4\n"), tmp_path / "b.parquet"])
    assert joined.values["code"].to_list() == ["3", "4", "1", "20"]


def test_a_categorical_of_dates_is_still_dates():
    assert kinds(pd.DataFrame({"a": pd.Categorical(["2024-01-31", "2024-02-01"])})) == {"a": "date"}


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s"]
)
def test_a_period_is_the_date_on_which_it_starts(parquet, frequency):
    periods = pd.PeriodIndex(["1961-05-17 10:30", "2024-11-03 04:05", None], freq=frequency)
    frame = pd.DataFrame({"a": periods})
    for source in (frame, pa.table(frame), parquet(frame)):
        values = read_table(source).values["a"].cast(pl.Datetime).to_list()
        assert values == [*periods[:2].start_time, None]


def test_an_old_model_keeps_reading_a_period_of_years_as_a_number():
    old = replace(read_table({"a": [2020, 2021]}).layout, reader_version=1)
    frame = pd.DataFrame({"a": pd.period_range("2020", periods=2, freq="Y")})
    assert read_table(frame, layout=old).values["a"].to_list() == [2020, 2021]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (pa.array(pd.interval_range(0, 2, closed="left").array), "[0, 1)"),
        (JSON, '{"a":1}'),
        (pa.ListArray.from_arrays([0, 1, 2], JSON), r'["{\"a\":1}"]'),
        (pa.array([KEY.bytes, None], pa.uuid()), str(KEY)),
        (pa.array([1, 0], pa.bool8()), "true"),
        (pa.array([Decimal("1.10"), None]), 1.1),
        (pa.array([3600, None], pa.timestamp("s", "+05:30")), datetime(1970, 1, 1, 1)),
        (pa.array([[(1, 2)], None], pa.map_(pa.int8(), pa.int8())), '{"1": 2}'),
        (pa.array([[b"a"], None]), "[\"b'a'\"]"),
    ],
)
def test_unusual_types_are_read_and_written(parquet, tmp_path, cells, first):
    for source in (pa.table({"a": cells}), parquet({"a": cells})):
        table = read_table(source)
        assert table.values["a"][0] == first
        for suffix in ("csv", "jsonl", "parquet", "xlsx"):
            assert write_table([table.cells], tmp_path / f"out.{suffix}").rows == 2
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


def test_a_decimal_is_a_number_in_a_workbook(tmp_path):
    write_table([pl.DataFrame({"a": [Decimal("1.10")]})], tmp_path / "out.xlsx")
    assert fastexcel.read_excel(tmp_path / "out.xlsx").load_sheet(0).to_polars().item() == 1.1
