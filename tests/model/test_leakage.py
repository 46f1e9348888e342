"""A score must not rest on near-copies, patients or dates without saying so."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.model.auditing import audit_table
from nearkin.model.options import FitOptions, Goal, Roles
from nearkin.reading import read_table
from tests.tables import FIXED, noise


def jittered(table, spread, times):
    rng, numbers = np.random.default_rng(1), table.select(pl.selectors.float()).columns
    return pl.concat(
        table.with_columns(pl.col(n) + rng.normal(0, spread, len(table)) for n in numbers)
        for _ in range(times)
    )


def advice(table, target="y", **options):
    return " ".join(nearkin.train(table, target, **FIXED, **options).summary.warnings)


@pytest.mark.parametrize(("width", "spread", "times"), [(6, 1e-4, 3), (2, 1e-3, 2), (9, 0.04, 12)])
def test_rows_repeated_with_noise_score_like_chance(width, spread, times):
    summary = nearkin.train(
        jittered(noise(150, width), spread, times), "y", distance="plain"
    ).summary
    assert summary.scores["accuracy"] < 0.63
    assert summary.scores == summary.scores_on_new_rows
    assert "near-copies kept together" in summary.split.description
    (warning,) = (each for each in summary.warnings if "near-copies" in each)
    assert f"{summary.scores_with_copies['accuracy']:.4g}" in warning


def test_so_do_numbers_whose_target_has_noise_too():
    table = jittered(noise(150, 5).drop("y"), 1e-3, 3)
    assert nearkin.train(table, "x4", **FIXED).summary.scores["r2"] < 0.1
    loose = nearkin.train(table, "x4", copies="ignore", **FIXED).summary
    assert loose.scores_on_new_rows["r2"] < 0.1 < 0.8 < loose.scores["r2"]


@pytest.mark.parametrize("form", ["{} thanks", "{}!!", "Hi, {}"])
def test_so_do_texts_repeated_in_another_case_or_with_a_word_more(form):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.integers(300, size=6)) for _ in range(150)]
    again = [form.format(text.upper()) for text in texts]
    table = pl.DataFrame({"text": texts + again, "y": noise(150, 1)["y"].to_list() * 2})
    assert nearkin.train(table, "y", distance="plain").summary.scores["accuracy"] < 0.63


def test_tight_classes_are_not_taken_for_near_copies():
    people = noise(40, 6).with_columns(y=pl.Series([f"p{n}" for n in range(40)]))
    summary = nearkin.train(jittered(people, 0.01, 5), "y", **FIXED).summary
    assert (summary.scores["accuracy"], summary.scores_with_copies) == (1, None)


def visits(spell, times=12):
    """Patients whose measurements tell them apart, and say nothing of their label."""
    patients = noise(50, 12).with_columns(patient=pl.Series([spell(n) for n in range(50)]))
    return jittered(patients, 0.3, times)


@pytest.mark.parametrize("times", [4, 12])
@pytest.mark.parametrize("spell", ["P{}".format, int], ids=["codes", "numbers"])
def test_a_patient_gets_the_advice_to_group_whether_dropped_or_not(spell, times):
    table = visits(spell, times)
    for said in (advice(table), advice(table, drop="patient")):
        assert "`group='patient'`" in said
        assert "`drop=" not in said
    grouped = nearkin.train(table, "y", group="patient", **FIXED).summary
    assert grouped.scores["accuracy"] < 0.7
    assert "away" not in " ".join(grouped.warnings)


def test_a_date_gets_the_advice_to_split_by_time_whether_dropped_or_not():
    days, rng = np.arange(400), np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "seen": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
            "level": days + rng.normal(size=400),
            "y": np.where(days // 100 % 2, "yes", "no"),
        }
    )
    assert "`time='seen'`" in advice(table)
    assert "`drop='seen'`" not in advice(table)
    assert "`time='seen'`" in advice(table, drop="seen")
    assert "`time=" not in advice(table, time="seen")


def test_dropping_what_merely_repeats_the_target_settles_it():
    table = noise(300, 4).with_columns(receipt=pl.col("y") + "!", key=pl.row_index() // 3)
    assert "`drop='receipt'`" in advice(table)
    assert "away" not in advice(table, drop="receipt")


def audited(table):
    return audit_table(read_table(table), Goal("y"), Roles(), FitOptions(distance="plain"))


@pytest.mark.parametrize("as_date", [False, True])
@pytest.mark.parametrize(("other", "are_copies"), [(75, False), (40.00001, True)])
def test_far_values_are_near_copies_only_if_they_are_near(other, are_copies, as_date):
    table = noise(300, 2)
    far = pl.DataFrame({"x0": [40.0, other], "x1": [0.0, 0.0], "y": ["no", "no"]})
    table = pl.concat([table, far])
    if as_date:
        table = table.with_columns((pl.col("x0") * 1e13).cast(pl.Int64).cast(pl.Datetime("us")))
    assert (301 in audited(table).near_copies["id"]) == are_copies


def test_the_audit_finds_near_copies_when_every_row_has_several():
    assert len(audited(jittered(noise(60, 5), 1e-3, 6)).near_copies) == 300
