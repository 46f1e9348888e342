import polars as pl
import pytest
from sklearn.model_selection import train_test_split

WINE = "--target quality --bins 5,7 --labels bad,medium,good"


def test_wine_scores_new_wines_beside_the_baseline(run, wine_files):
    summary = run(f"train {WINE} --distance plain -o wine.nearkin --json", *wine_files).json
    assert (summary["rows"], summary["duplicates"]) == (6497, 1179)
    assert summary["scores"]["accuracy"] == pytest.approx(0.80, abs=0.01)
    assert summary["baseline"]["accuracy"] == pytest.approx(0.7656, abs=1e-4)
    assert summary["scores_with_copies"]["accuracy"] > 0.82

    assert run("predict wine.nearkin -o predictions.csv", wine_files[1]).code == 0
    predictions = pl.read_csv("predictions.csv", infer_schema=False)["prediction"]
    assert len(predictions) == 1599
    assert {"medium", "good"} <= set(predictions)


def test_wine_gives_the_common_recipe_when_asked(run, wine_files):
    wines = pl.concat([pl.read_csv(path, separator=";", infer_schema=False) for path in wine_files])
    for name, part in zip(
        "ab", train_test_split(wines, test_size=0.2, random_state=0), strict=True
    ):
        part.write_csv(f"{name}.csv")
    recipe = "--distance plain --k 1 --metric euclidean --vote uniform --ties first"
    summary = run(f"train a.csv --test b.csv {WINE} {recipe} --json").json
    assert summary["scores"]["accuracy"] == 1073 / 1300
    assert summary["split"]["crossing_copies"] == 369


def test_newsgroups_give_the_common_recipe_when_asked(run, newsgroups):
    recipe = "--distance plain --max-terms 10000 --k 5 --metric cosine --vote uniform --ties first"
    assert run(f"train {recipe} -o news.nearkin", newsgroups / "20news-bydate-train").code == 0
    evaluation = run("evaluate news.nearkin --json", newsgroups / "20news-bydate-test").json
    assert evaluation["rows"] == 7532
    assert 0.638 <= evaluation["scores"]["accuracy"] <= 0.640


@pytest.mark.parametrize(
    ("name", "target", "accuracy"),
    [
        ("text/sms_spam.csv", "v1", 0.97),
        ("tables/titanic.csv", "Survived", 0.79),
        ("tables/penguins.csv", "species", 0.97),
    ],
)
def test_exports_train_with_only_a_target(run, data, name, target, accuracy):
    assert run(f"train --target {target} --json", data / name).json["scores"]["accuracy"] > accuracy
