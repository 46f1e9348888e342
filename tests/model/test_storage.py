import gc
import re
from datetime import time

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.garbage import without_collection
from nearkin.model.io import file as storage
from nearkin.model.io.tensors import TensorStore
from tests.fuzz import rewrite
from tests.tables import FIXED, messages, orchard


def every_kind(seed=0):
    table = orchard(120, seed).hstack(messages(120, seed))
    return table.with_columns(
        pl.col("weight", "colour", "picked").shift(3),
        hour=pl.Series([time(n % 24) for n in range(120)]),
    )


@pytest.fixture(scope="module")
def model():
    return nearkin.train(every_kind(), "fruit", **FIXED)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "fruit.nearkin")
    return tmp_path / "fruit.nearkin"


@pytest.mark.parametrize("target", ["fruit", "price", "topic"])
def test_a_saved_model_opens_whole(tmp_path, target):
    model = nearkin.train(every_kind(), target, k=5, test=every_kind(2))
    model.save(tmp_path / "first")
    loaded = nearkin.load(tmp_path / "first")
    assert loaded.summary == model.summary
    assert loaded.predict(every_kind(1)).equals(model.predict(every_kind(1)))
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 0.5, 0.999])
def test_a_cut_file_is_refused_by_name(path, share):
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(nearkin.NearkinError, match=r"fruit\.nearkin is cut short"):
        nearkin.load(path)


def test_any_changed_byte_is_refused(path):
    whole = path.read_bytes()
    # The seventeenth digit of a number may change and still spell the same float.
    last_digits = [match.end() - 1 for match in re.finditer(rb"\d[\d.]{16,}", whole)]
    for place in np.setdiff1d(np.random.default_rng(0).integers(len(whole), size=60), last_digits):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(nearkin.NearkinError, match=r"fruit\.nearkin"):
            nearkin.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, lambda header, _: header.update(format=storage.FORMAT_VERSION + 1))
    with pytest.raises(nearkin.NearkinError, match=r"fruit\.nearkin is from a newer nearkin"):
        nearkin.load(path)


@pytest.mark.parametrize("version", [float("inf"), float("nan"), 0, 1.5, "1", None, True])
def test_a_format_that_is_no_version_number_is_refused(path, version):
    rewrite(path, lambda header, _: header.update(format=version))
    with pytest.raises(nearkin.NearkinError, match="not a version number"):
        nearkin.load(path)


@pytest.mark.parametrize("fault", ["column index", "class code", "row count", "type name"])
def test_parts_that_do_not_fit_are_refused_even_with_a_right_checksum(path, fault):
    def change(header, tensors):
        predictor = header["state"]["predictor"]
        view, targets = predictor["views"][0], predictor["voters"]["targets"]
        if fault == "column index":
            tensors[view["table"]["points"]["csr"][1]][0] = 10**6
        elif fault == "class code":
            tensors[targets][0] = 3
        elif fault == "row count":
            tensors[targets] = tensors[targets][1:]
        else:
            view["table"]["space"]["encoder"]["columns"][0]["type"] = "os.system"

    rewrite(path, change)
    cause = "Upgrade nearkin" if fault == "type name" else "its parts do not fit together"
    with pytest.raises(nearkin.NearkinError, match=cause):
        nearkin.load(path)


def test_a_failed_save_leaves_the_old_file_and_no_litter(model, path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", fill_the_disk)
    with pytest.raises(nearkin.NearkinError, match="No space left"):
        model.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir() if file.suffix != ".lock"] == [
        before
    ]


def test_saving_and_loading_leave_no_array_to_the_cycle_collector(tmp_path):
    model = nearkin.train(orchard(), "fruit", **FIXED)
    gc.collect()
    with without_collection():
        model.save(tmp_path / "m")
        nearkin.load(tmp_path / "m")
        assert not any(each.tensors for each in gc.get_objects() if type(each) is TensorStore)
