"""Adding, removing and relabelling a model's rows, and saving that."""

import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin
from nearkin import NearkinError
from nearkin.files import replacing
from nearkin.model.summary import Edits
from tests.tables import FIXED, messages, orchard

pytestmark = pytest.mark.filterwarnings(
    "ignore:Since it was validated", "ignore:The new class", "ignore:The model has gained"
)

FRUIT = orchard()
KIWI = {"weight": 60.5, "colour": "brown", "shelf": 0.5, "picked": "2024-07-01", "price": 0.61}


def reloaded(model, folder):
    model.save(folder / "model")
    return nearkin.load(folder / "model")


def assert_consistent(model, queries, folder):
    """The stored points are those of the stored rows, and a fresh index agrees with the edited."""
    known = model._state
    for view in known.predictor.views:
        assert abs(view.space.points(known.features) - view.table.points).max() == 0
    assert_frame_equal(model.predict(queries), reloaded(model, folder).predict(queries))


@pytest.fixture(scope="module")
def trained():
    return pickle.dumps(nearkin.train(FRUIT, "fruit", **FIXED))


@pytest.fixture
def model(trained):
    return pickle.loads(trained)


@pytest.mark.parametrize("target", ["fruit", "price"])
@pytest.mark.parametrize("distance", ["plain", "learned"])
def test_a_run_of_edits_leaves_the_rows_that_it_should(target, distance, tmp_path):
    model, rng = nearkin.train(FRUIT[:100], target, distance=distance), np.random.default_rng(0)
    labels = dict(enumerate(FRUIT[target][:100]))
    for start in range(100, 200, 20):
        model.predict(FRUIT[:1])
        more = FRUIT[start : start + 20].with_columns(pl.col("colour") + str(start % 40))
        labels |= zip(model.add(more), more[target], strict=True)
        *gone, changed = rng.choice(list(labels), 15, replace=False)
        model.remove(gone)
        model.relabel(changed, FRUIT[target][start])
        labels = {key: label for key, label in labels.items() if key not in gone}
        labels[changed] = FRUIT[target][start]
        assert_consistent(model, FRUIT, tmp_path)
    voters = {n.id: n.label for each in model.explain(FRUIT[::10]) for n in each.neighbors}
    assert voters.items() <= labels.items()
    assert model._state.ids.to_list() == list(labels)
    assert model.summary.edits == Edits(added=100, removed=70, relabelled=5)


@pytest.mark.parametrize("settings", [FIXED, {"distance": "learned", "objective": "macro_f1"}])
def test_a_new_class_and_level_work_from_one_example(settings, tmp_path):
    model = nearkin.train(FRUIT, "fruit", **settings | {"vote": "distance"})
    with pytest.warns(UserWarning, match="retrain"):
        assert model.add([KIWI | {"fruit": "kiwi"}]) == [200]
    assert model.predict([KIWI], coverage=0.5)["prediction"][0] == "kiwi"
    (other,) = model.explain([KIWI | {"colour": "blue"}])
    assert all(neighbor.distance > 0 for neighbor in other.neighbors)
    assert_consistent(model, FRUIT, tmp_path)


@pytest.mark.parametrize("n_topics", [2, 3])
@pytest.mark.parametrize("settings", [{}, {"distance": "plain", "max_terms": 12}])
def test_a_new_text_class_is_found_by_its_new_words(settings, n_topics, tmp_path):
    texts = messages().filter(pl.col("topic").rank("dense") <= n_topics)
    model = nearkin.train(texts, "topic", k=3, **settings)
    for text in ("please water my orchid", "the orchid is wilting", "help my orchid invoice"):
        model.add([{"message": text, "topic": "plants"}])
    assert model.predict(["wilting orchid"])["prediction"][0] == "plants"
    assert_consistent(model, texts, tmp_path)


@pytest.mark.parametrize("n_rows", [1, 12])
def test_a_new_class_that_cannot_win_yet_is_said_not_to(n_rows):
    model = nearkin.train(FRUIT, "fruit", **FIXED | {"k": 15, "vote": "uniform"})
    with pytest.warns(UserWarning, match="class") as caught:
        model.add([KIWI | {"fruit": "kiwi"}] * n_rows)
    is_told = any("'kiwi' has too few rows" in str(each.message) for each in caught)
    assert is_told == (model.predict([KIWI])["prediction"][0] != "kiwi") == (n_rows == 1)


def test_positions_count_unlabelled_rows_and_are_never_reused(model):
    model.remove("199")
    with pytest.warns(UserWarning, match="were not added: 1"):
        assert model.add([KIWI | {"fruit": None}, KIWI | {"fruit": "PLUM"}]) == [201]
    assert model.summary.edits.new_classes == 0


def test_ids_and_weights_come_from_their_columns():
    table = FRUIT.with_columns(code=pl.format("f{}", pl.int_range(200)), worth=4)
    model = nearkin.train(table, "fruit", id_column="code", sample_weight="worth", **FIXED)
    twins = [KIWI | {"code": c, "worth": w, "fruit": "plum"} for c, w in (("007", 1), ("b", 3))]
    assert model.add(twins) == ["007", "b"]
    assert [(n.id, n.share) for n in model.explain([KIWI])[0].neighbors] == [
        ("b", 0.75),
        ("007", 0.25),
    ]
    with pytest.raises(NearkinError, match="is in use: '007', 'b'"):
        model.add(twins)


def test_documents_go_by_their_paths(tmp_path):
    for number, (text, topic) in enumerate(messages(60).rows()):
        folder = tmp_path / ("old" if number else "new") / topic
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(text)
    model, path = nearkin.train(tmp_path / "old", **FIXED), f"{messages(60)['topic'][0]}/0.txt"
    assert model.add(tmp_path / "new") == [path]
    model.relabel(path, "other")
    assert model.predict(tmp_path / "new")["prediction"].to_list() == ["other"]


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        ([0, 1], 7.0, [0, 1, 7]),
        ([0, 1], "7.0", [0, 1, 7]),
        ([0, 1], "07", ["0", "1", "07"]),
        ([False, True], 1, [False, True]),
        ([0.5, 1.5], "nan", ["0.5", "1.5", "nan"]),
    ],
)
def test_classes_keep_their_type_while_they_can(classes, given, expected):
    model = nearkin.train(FRUIT[["weight"]].with_columns(y=pl.Series(classes * 100)), "y", **FIXED)
    model.relabel(np.array([3.0]), given)
    assert repr(model._state.target.labels.to_list()) == repr(expected)


def test_bins_take_a_name_or_a_number():
    model = nearkin.train(FRUIT, "price", bins=[1.2, 9], labels="low,high,silly", **FIXED)
    for label, expected in (("Silly", "silly"), (0.3, "low")):
        model.relabel([0, 1], label)
        assert model.predict(FRUIT[:2])["prediction"].to_list() == [expected] * 2
    model.add([KIWI | {"price": "low", "fruit": "plum"}])
    with pytest.raises(NearkinError, match="'cheap' in column 'price' is not a number"):
        model.add([KIWI | {"price": "cheap", "fruit": "plum"}])


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        ("add", [[KIWI]], "lacks the column 'fruit'"),
        ("remove", [[3, 900]], "no row with the id 900"),
        ("remove", [[3, "x", 2.5]], "no row with the id 'x', 2.5"),
        ("remove", [range(200)], "every row"),
        ("relabel", [[1, 2, 3], ["a", "b"]], "2 labels for 3 ids"),
        ("relabel", [[1, 1], ["a", "b"]], "two labels"),
        ("relabel", [1, None], "label is empty"),
        ("relabel", [1, pd.NA], "label is empty"),
        ("relabel", [[1], [["a", "b"]]], "not a list"),
        ("relabel", [{1: "pear"}, "plum"], "not a dict"),
        ("relabel", [1, "\udc80"], "not valid Unicode"),
        ("remove", [b"12"], "not a bytes"),
    ],
)
def test_a_refused_edit_changes_nothing(model, edit, arguments, message):
    before = model._state
    with pytest.raises(NearkinError, match=message):
        getattr(model, edit)(*arguments)
    assert model._state is before


def test_a_removed_rows_values_leave_the_file(tmp_path):
    secret = {"weight": 123.456789, "note": "Zq: the Xylo Phone", "price": 98.7654321}
    table = pl.concat([pl.DataFrame([secret]), FRUIT.with_columns(note="colour")[list(secret)]])
    model, path = nearkin.train(table, "price", kind={"note": "text"}, **FIXED), tmp_path / "m"
    traces = [np.float64(secret["weight"]).tobytes(), np.float64(secret["price"]).tobytes()]
    traces.append(secret["note"].encode())
    model.save(path)
    assert all(trace in path.read_bytes() for trace in traces)
    model.remove(0)
    model.save(path)
    assert not any(trace in path.read_bytes() for trace in traces)


@pytest.mark.parametrize("target", ["fruit", "price"])
@pytest.mark.parametrize("n_new", [1, 30])
def test_a_model_outlives_all_the_rows_that_it_was_scored_on(target, n_new, tmp_path):
    model = nearkin.train(FRUIT[:60], target, **FIXED)
    model.add(FRUIT[60 : 60 + n_new])
    model.remove(range(60))
    with pytest.warns(UserWarning, match="Only 0 rows were there to calibrate on"):
        assert len(reloaded(model, tmp_path).predict(FRUIT, coverage=0.9)) == 200
    model.report(tmp_path / "report.html")
    assert "made no mistake" not in (tmp_path / "report.html").read_text()


def test_retraining_is_advised_after_a_tenth(model, tmp_path):
    with warnings.catch_warnings(action="error"):
        model.remove(range(19))
    with pytest.warns(UserWarning, match="retrain"):
        model.add([KIWI | {"fruit": "plum"}])
    model.relabel(20, "quince")
    reloaded(model, tmp_path).report(tmp_path / "report.html")
    assert "retrain" in (tmp_path / "report.html").read_text()


def test_predictions_in_other_threads_see_whole_edits(model):
    def edit():
        for turn in range(15):
            model.remove(model.add([KIWI | {"fruit": f"new {turn}", "colour": str(turn)}] * 3))

    with ThreadPoolExecutor(1) as pool:
        editor = pool.submit(edit)
        while not editor.done():
            added = [n for n in model.explain([KIWI])[0].neighbors if n.id >= 200]
            assert len(added) in (0, 3)
    editor.result()


def test_two_writers_keep_each_others_edits(model, tmp_path):
    first, second = reloaded(model, tmp_path), nearkin.load(tmp_path / "model")
    first.add([KIWI | {"fruit": "kiwi"}])
    first.save(tmp_path / "model")
    second.relabel(second.add(FRUIT[:1]), "fig")
    with pytest.warns(UserWarning, match="'200' are now 201"):
        known = reloaded(second, tmp_path)._state
    assert known.target.named(known.predictor.voters.targets[200:]).to_list() == ["kiwi", "fig"]


def test_a_writer_that_trained_and_made_a_backup_keeps_the_others_edits(tmp_path):
    ours = nearkin.train(FRUIT, "fruit", **FIXED | {"k": np.int64(3)})
    theirs = reloaded(ours, tmp_path)
    theirs.remove(0)
    theirs.save(tmp_path / "model")
    ours.remove(1)
    ours.save(tmp_path / "backup")
    assert reloaded(ours, tmp_path)._state.ids[0] == 2


def test_edits_that_no_longer_apply_are_not_saved(model, tmp_path):
    first, second = reloaded(model, tmp_path), nearkin.load(tmp_path / "model")
    first.remove(0)
    first.save(tmp_path / "model")
    second.relabel(0, "pear")
    with pytest.raises(NearkinError, match="Another program has changed"):
        second.save(tmp_path / "model")
    nearkin.train(FRUIT, "price", **FIXED).save(tmp_path / "model")
    with pytest.raises(NearkinError, match="holds another model"):
        second.save(tmp_path / "model")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_draft_of_a_private_file_is_private(tmp_path):
    (tmp_path / "m").touch(0o640)
    with replacing(tmp_path / "m", is_locked=True) as draft:
        draft.write_text("rows")
        assert draft.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o640


# One process pays for the imports, and forks a writer for each kill. It has started no threads yet.
KILLER = """
import os, random, signal, sys, time, warnings
import nearkin, nearkin.model
warnings.simplefilter("ignore")
random.seed(int(sys.argv[2]))
for _ in range(25):
    ready, signal_ready = os.pipe()
    if not (writer := os.fork()):
        while True:
            model = nearkin.load(sys.argv[1])
            name = f"{os.getpid()} {time.time_ns()}"
            model.add([{"code": name, "x": 0.5, "y": "no"}])
            model.save(sys.argv[1])
            os.write(1, f"{name}\\n".encode())
            os.write(signal_ready, b".")
    os.close(signal_ready)
    assert os.read(ready, 1), "the model did not open"
    time.sleep(random.uniform(0, 0.08))
    os.kill(writer, signal.SIGKILL)
    os.waitpid(writer, 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and SIGKILL")
def test_two_writers_killed_at_fifty_random_moments_lose_no_acknowledged_edit(tmp_path):
    table = pl.DataFrame({"code": list("abcdefgh"), "x": np.arange(8) / 7, "y": ["no", "yes"] * 4})
    nearkin.train(table, "y", id_column="code", **FIXED | {"k": 1}).save(path := tmp_path / "m")
    commands = [[sys.executable, "-c", KILLER, path, seed] for seed in "12"]
    killers = [subprocess.Popen(each, stdout=subprocess.PIPE, text=True) for each in commands]
    acknowledged = [
        name for each in killers for name in each.communicate(timeout=300)[0].splitlines()
    ]
    assert [each.returncode for each in killers] == [0, 0]
    assert len(acknowledged) >= 50
    assert set(acknowledged) <= set(nearkin.load(path)._state.ids)
    assert len(list(tmp_path.glob("*.part"))) <= 1


def test_a_late_class_counts_for_more_only_while_it_is_small():
    def weights(model):
        return model._state.predictor.views[0].rule.class_weights

    model = nearkin.train(FRUIT, "fruit", **FIXED)
    typical = FRUIT["fruit"].value_counts()["count"].median()
    with pytest.warns(UserWarning, match="retrain"):
        ids = model.add([KIWI | {"fruit": "kiwi"}] * 200)
    assert set(weights(model)) == {1}
    model.remove(ids[20:])
    assert weights(model)[-1] == pytest.approx(typical / 20)
    model.remove(ids[1:20])
    assert weights(model) == (1, 1, 1, 10)
