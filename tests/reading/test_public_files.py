from collections import Counter

import pytest

from nearkin.reading import ReadOptions, read_table


@pytest.mark.parametrize(
    ("name", "rows", "kinds"),
    [
        ("messy/advertising.csv", 200, {"id": 1, "number": 4}),
        ("messy/acute_inflammations.data", 120, {"number": 1, "category": 7}),
        ("messy/air_quality_resaved.csv", 9357, {"date": 2, "number": 13}),
        ("messy/algerian_forest_fires.csv", 244, {"number": 13, "category": 1}),
        ("messy/fish_toxicity.csv", 908, {"number": 7}),
        ("messy/framingham.csv", 4240, {"number": 16}),
        ("messy/home_grants_topten.csv", 10, {"id": 1, "category": 1, "text": 1, "number": 1}),
        ("messy/home_grants_topten.xlsx", 10, {"id": 1, "category": 1, "text": 1, "number": 1}),
        ("messy/kidney_disease.csv", 400, {"id": 1, "number": 14, "category": 11}),
        ("tables/titanic.csv", 891, {"id": 1, "number": 6, "text": 1, "category": 4}),
        ("text/sms_spam.csv", 5572, {"category": 1, "text": 1, "empty": 3}),
    ],
)
def test_rows_and_kinds(data, name, rows, kinds):
    table = read_table(data / name)
    assert table.values.height == rows
    assert Counter(column.kind for column in table.layout.columns) == kinds
    assert read_table(data / name, layout=table.layout).values.equals(table.values)


def test_values(data):
    kidney = read_table(data / "messy/kidney_disease.csv").values
    assert Counter(kidney["classification"]) == {"ckd": 250, "notckd": 150}
    air = read_table(data / "messy/air_quality_resaved.csv", ReadOptions(missing=("-200",))).values
    assert [str(cell) for cell in air.row(0)[:3]] == ["2004-03-10", "18:00:00", "2.6"]
    assert air["CO(GT)"].min() == 0.1
    fires = read_table(data / "messy/algerian_forest_fires.csv")
    assert any("line 171" in doubt.message for doubt in fires.doubts)
