"""The public tables and texts that accuracy is measured on. NEARKIN_DATA names their folder."""

import os
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import nearkin


def data_folder():
    if not (folder := os.environ.get("NEARKIN_DATA")):
        raise SystemExit("Set NEARKIN_DATA to the folder of public data (see CONTRIBUTING.md).")
    return Path(folder)


@dataclass(frozen=True)
class TableSet:
    name: str
    target: str
    task: str = "classify"
    leave_out: tuple[str, ...] = ()

    @cached_property
    def frame(self):
        """The table without exact duplicate rows."""
        if self.name == "wine":
            files = [
                data_folder() / f"wine/winequality-{colour}.csv" for colour in ("white", "red")
            ]
            grades = {3: "bad", 4: "bad", 5: "medium", 6: "medium"}
            frame = nearkin.read(files).with_columns(
                pl.col("quality").replace_strict(grades, default="good")
            )
        else:
            frame = pl.read_csv(
                data_folder() / f"tables/{self.name}.csv",
                null_values="NA",
                infer_schema_length=None,
            )
        return frame.drop(self.leave_out).unique(maintain_order=True)

    def split(self, seed):
        """70% of the rows to train on, and 30% to test on."""
        shuffled = self.frame[np.random.default_rng(seed).permutation(len(self.frame))]
        cut = round(0.7 * len(shuffled))
        return shuffled[:cut], shuffled[cut:]


@dataclass(frozen=True)
class TextSet:
    name: str
    target: str
    task: str = "classify"

    def split(self, seed):
        """The published split where there is one, and else 70/30 at random."""
        if self.name == "20news":
            with tempfile.TemporaryDirectory() as folder:
                unpack_newsgroups(folder)
                parts = [Path(folder, f"20news-bydate-{part}") for part in ("train", "test")]
                return [nearkin.read(part).drop("path") for part in parts]
        if self.name == "sms_spam":
            frame = nearkin.read(data_folder() / "text/sms_spam.csv").select("v1", text="v2")
            frame = frame.unique(maintain_order=True).sample(fraction=1, shuffle=True, seed=seed)
            return frame[: round(0.7 * len(frame))], frame[round(0.7 * len(frame)) :]
        paths = [data_folder() / f"text/{self.name}_{part}.csv" for part in ("train", "test")]
        return [nearkin.read(path) for path in paths]


def unpack_newsgroups(folder):
    with tarfile.open(data_folder() / "20news-bydate.tar.xz") as archive:
        archive.extractall(folder, filter="data")


TABLES = (
    TableSet("wine", "quality"),
    TableSet("adult", "income"),
    TableSet("credit_g", "default"),
    TableSet("titanic", "Survived", leave_out=("PassengerId", "Name", "Ticket", "Cabin")),
    TableSet("letter", "letter"),
    TableSet("magic", "class"),
    TableSet("phoneme", "class"),
    TableSet("satimage", "classes"),
    TableSet("spambase", "class"),
    TableSet("abalone", "rings", "regress"),
    TableSet("ames_housing", "SalePrice", "regress", ("Id",)),
    TableSet("bike_sharing", "cnt", "regress", ("instant", "dteday", "casual", "registered")),
    TableSet("california_housing", "median_house_value", "regress"),
    TableSet("concrete", "strength", "regress"),
)
# The constants of the trees, the race and the number of voters were set on these alone.
TUNED_ON = {
    "wine",
    "credit_g",
    "magic",
    "satimage",
    "ames_housing",
    "california_housing",
    "concrete",
}
TEXTS = (
    TextSet("20news", "label"),
    TextSet("banking77", "category"),
    TextSet("clinc150", "intent"),
    TextSet("sms_spam", "v1"),
)
