"""Rows of totals are found by their arithmetic, and rows of data are never taken for them."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin
from nearkin.cli import main
from nearkin.reading import read_batches, read_table
from nearkin.reading.totals.arithmetic import Columns, Span

AMOUNTS = ["units", "price", "sales"]


def sales(sizes=(7, 5, 9), seed=0):
    """Rows of a year, a region and three amounts, in groups of these sizes."""
    random = np.random.default_rng(seed)

    def row(region):
        year, units = random.integers([2015, 1], [2025, 90]).tolist()
        return [year, region, units, *random.uniform(5, [60, 4000]).round(2).tolist()]

    return [[row(f"r{'abcdefgh'[n % 8]}") for _ in range(size)] for n, size in enumerate(sizes)]


def summary(rows, how=(np.sum,) * 3, label=(None, "Jumla"), digits=2):
    columns = zip(how, list(zip(*rows, strict=True))[2:], strict=True)
    return [
        *label,
        *(f and round(float(f([c for c in cells if c])), digits) for f, cells in columns),
    ]


def csv(rows, keep=slice(None)):
    lines = [["year", "region", *AMOUNTS], *rows]
    cells = (("" if c is None else str(c).removesuffix(".0") for c in row[keep]) for row in lines)
    return "".join(",".join(row) + "\n" for row in cells)


def flat(groups):
    return [row for group in groups for row in group]


MEANS = (np.mean,) * 3
SHAPES = {
    "last": lambda g: [*flat(g), summary(flat(g))],
    "first": lambda g: [summary(flat(g)), *flat(g)],
    "sorted in": lambda g: [*g[0], summary(flat(g)), *flat(g[1:])],
    "unlabelled": lambda g: [*flat(g), summary(flat(g), label=(None, None))],
    "label among years": lambda g: [*flat(g), summary(flat(g), label=("Yhteensä", None))],
    "average": lambda g: [*flat(g), summary(flat(g), MEANS, digits=1)],
    "rounded": lambda g: [*flat(g), summary(flat(g), digits=0)],
    "mixed": lambda g: [*flat(g), summary(flat(g), (None, np.mean, np.sum))],
    "total, average": lambda g: [*flat(g), summary(flat(g)), summary(flat(g), MEANS)],
    "statistics": lambda g: (
        flat(g) + [summary(flat(g), (f,) * 3) for f in (np.min, np.max, np.mean, np.sum, len)]
    ),
    "subtotals": lambda g: flat([*p, summary(p, label=("Σ", p[0][1]))] for p in g),
    "subtotals, total": lambda g: [*flat([*p, summary(p)] for p in g), summary(flat(g))],
    "subtotals first": lambda g: [*flat([summary(p), *p] for p in g), summary(flat(g))],
    "group averages": lambda g: flat([*p, summary(p, MEANS)] for p in g),
    "two levels": lambda g: [
        *flat([*flat([*p, summary(p)] for p in h), summary(flat(h))] for h in (g[:2], g[2:])),
        summary(flat(g)),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("keep", [slice(None), slice(2, None)], ids=["labels", "numbers only"])
def test_a_file_with_totals_reads_as_the_clean_one(load, shape, keep):
    groups = sales((7, 5, 9, 4))
    clean, table = load(csv(flat(groups), keep)), load(csv(SHAPES[shape](groups), keep))
    assert_frame_equal(table.values, clean.values)
    assert table.layout.columns == clean.layout.columns
    (doubt,) = table.doubts
    assert "skipped line" in doubt.message
    assert "--keep-totals" in doubt.message


@pytest.mark.parametrize("shape", ["last", "first", "subtotals, total"])
@pytest.mark.parametrize("sizes", [(1, 6, 1, 8), (1500, 2500), (4,) * 60])
def test_groups_of_any_size_in_a_single_column(load, shape, sizes):
    groups = sales(sizes)
    table = load(csv(SHAPES[shape](groups), slice(4, None)))
    assert table.values["sales"].to_list() == [row[4] for row in flat(groups)]


@pytest.mark.parametrize("n_rows", [8, 16, 17, 18, 19, 60])
def test_a_small_balance_is_a_total_at_either_end_of_a_short_table(n_rows):
    rng = np.random.default_rng(n_rows)
    amounts = rng.normal(0, 1e7, (n_rows, 2)).round(2)
    amounts[0] = (amounts[0] - amounts.sum(axis=0) + [41, 7]).round(2)
    for _ in range(5):
        rows = np.vstack([rng.permutation(amounts), [41, 7]])
        assert read_table(rows).values.height == read_table(rows[::-1]).values.height == n_rows


def test_the_error_of_adding_large_amounts_does_not_weaken_their_small_total():
    amounts = np.random.default_rng(0).normal(0, 1e7, (20, 1)).round(2)
    amounts[0] = (amounts[0] - amounts.sum() + 41).round(2)
    columns, span = Columns.of(amounts), Span.running(amounts).pick([-1, -1])
    span = span._replace(total=np.array([[41.0], [41 + 1e-8]]))
    exact, rounded = columns.weigh(np.full((2, 1), 41.0), span, np.full((2, 2, 1), np.nan)).score
    assert rounded == exact > 0


FOOTERS = {"Average": np.mean, "Max": np.max, "Min": np.min, "Count": len, "Median": np.median}


def with_a_footer(*names):
    shops, amounts = ["north", "south"] * 15, np.random.default_rng(0).lognormal(4, 1, (2, 30))
    how = [np.sum, *(FOOTERS.get(name, lambda column: column[0] + 1) for name in names)]
    a, b = ([*c, *(round(float(f(c)), 2) for f in how)] for c in amounts.round(2))
    return read_table({"shop": [*shops, "Total", *names], "a": a, "b": b})


@pytest.mark.parametrize("names", [["Average", "Max"], ["Min", "Max"], ["Count"]], ids=" ".join)
def test_a_whole_footer_goes_with_the_total_that_begins_it(names):
    assert with_a_footer(*names).values.height == 30


@pytest.mark.parametrize(("name", "is_doubted"), [("Median", True), ("north", False)])
def test_a_row_below_a_total_is_kept_and_doubted_unless_it_is_like_the_data(name, is_doubted):
    table = with_a_footer(name)
    assert table.values["shop"][30:].to_list() == [name]
    assert any("kept row 31" in doubt.message for doubt in table.doubts) == is_doubted


def test_gaps_and_sums_of_unrounded_values():
    exact = np.random.default_rng(0).uniform(0, 50, (40, 2))
    exact[::7, 0] = np.nan
    table = read_table(np.vstack([exact, np.nansum(exact, axis=0)]).round(1))
    assert table.values.height == 40


def test_each_source_has_its_own_totals_and_lines(save):
    paths = [save(csv(SHAPES["last"](sales(seed=n))), f"{n}.csv") for n in range(2)]
    table = read_table(paths, wanted=lambda names: ["region"])
    assert table.values.height == 42
    assert ["skipped line 23:" in doubt.message for doubt in table.doubts] == [True, True]


def test_later_files_lose_their_totals_unless_every_row_is_asked_for(save, load):
    layout, path = load(csv(flat(sales()))).layout, save(csv(SHAPES["last"](sales(seed=1))))
    assert read_table(path, layout=layout).values.height == 21
    assert read_table(path, layout=replace(layout, reader_version=1)).values.height == 22
    every = read_table(path, layout=layout, keep_totals=True).values
    assert every.height == 22
    assert_frame_equal(pl.concat(b.values for b in read_batches(path, layout=layout)), every)


@pytest.mark.parametrize("label", ["Total", "Razem", None])
@pytest.mark.parametrize("keep", [False, True])
def test_training_keeps_totals_only_if_asked(save, capfd, label, keep):
    rows = flat(sales((20, 20)))
    path = save(csv([*rows, summary(rows, label=(label, None))]))
    model = nearkin.train(path, "sales", keep_totals=keep, distance="plain", k=3)
    assert model.summary.rows == 40 + keep
    assert any("keep_totals=True" in warning for warning in model.summary.warnings) != keep
    line = ["train", str(path), "--target", "sales", "--distance", "plain", "--k", "3", "--json"]
    assert main(line + ["--keep-totals"] * keep) == 0
    assert json.loads(capfd.readouterr().out)["rows"] == 40 + keep


def test_a_plausible_total_is_kept_and_named():
    table = read_table({"x": [232, 407, 352, 991]})
    assert table.values.height == 4
    assert "kept row 3" in table.doubts[0].message


def filled_with_means(**others):
    values = np.random.default_rng(0).normal(50, 9, (30, 3))
    values[[4, 29], 0] = values[29, 1] = values[29, 2] = np.nan
    return (
        dict(zip("abc", np.where(np.isnan(values), np.nanmean(values, 0), values).T, strict=True))
        | others
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 2, 3], "y": [10, 20, 30], "z": [0.25, 0.5, 0.75]},
        {"x": [0] * 9, "y": [5.5] * 9},
        {"x": [1.37] + [1.37 * 2**n for n in range(20)], "y": [2**n for n in range(21)]},
        {"x": [1000 / 2**n for n in range(30)]},
        {"x": [144, 233, 377, 610, 987, 1597, 2584, 4181, 6765]},
        {"x": np.linspace(0.137, 9.731, 21), "y": np.linspace(-4.1, 77.7, 21)},
        {"x": [0, 0, 123.456, 0, 123.456], "y": [98.765, 0, 0, 0, 98.765]},
        {"x": np.repeat([12.345, 67.891, 23.456], 2), "y": np.repeat([1.234, 9.876, 5.555], 2)},
        {str(n): [2 * n, 5 * n, 7 * n] for n in range(1, 9)},
        filled_with_means(),
        filled_with_means(kind=["a", "b"] * 15),
    ],
)
def test_coincidences_are_data(columns):
    table = read_table(columns)
    assert table.values.height == len(next(iter(columns.values())))
    assert not table.doubts


def test_random_tables_lose_no_row():
    random = np.random.default_rng(0)
    for _ in range(150):
        shape = random.integers(3, 12), random.integers(1, 4)
        cells = random.integers(0, random.choice([2, 5, 20, 100]), shape)
        assert read_table(cells).values.height == len(cells)
