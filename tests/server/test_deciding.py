import pytest
from starlette.testclient import TestClient

import nearkin
from nearkin.server import Access
from nearkin.server.running import App
from tests.tables import FIXED, customers, tagged

ROWS = customers(8, seed=1).select("months", "calls").to_dicts()


def client_for(model, folder, edits=True):
    model.save(folder / "m")
    app = App(folder / "m", Access("127.0.0.1", "secret", edits))
    return TestClient(app, "http://localhost", headers={"Authorization": "Bearer secret"})


@pytest.fixture(scope="module")
def churn():
    return nearkin.train(
        customers(400), "left", drop="chance", **FIXED | {"k": 20, "vote": "uniform"}
    )


def test_requests_take_the_same_options_as_python(churn, tmp_path):
    client = client_for(churn, tmp_path)
    asked = {"probabilities": True, "top": 2, "neighbors": 2, "cost": [["Yes", "No", 5]]}
    expected = churn.predict(ROWS, **asked).drop("months", "calls").to_dicts()
    assert client.post("/predict", json={"rows": ROWS, **asked}).json()["rows"] == expected
    body = {"rows": ROWS, "neighbors": 2, "positive": "Yes", "threshold": 0.001}
    explained = client.post("/explain", json=body).json()["rows"]
    assert {(each["prediction"], len(each["neighbors"])) for each in explained} == {("Yes", 2)}
    assert any(each["overturned"] for each in explained)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"positive": "Maybe"}, '"positive" names'),
        ({"threshold": 2}, "threshold"),
        ({"cost": [["Yes", 5]]}, "cost"),
        ({"rows": ROWS * 100, "neighbors": 1000}, "Send fewer rows"),
    ],
)
def test_bad_options_are_refused_by_their_fields(churn, tmp_path, fields, message):
    answer = client_for(churn, tmp_path).post("/predict", json={"rows": ROWS} | fields)
    assert answer.status_code == 422
    assert message in answer.json()["detail"]


def test_only_an_editor_may_export_and_retrain(churn, tmp_path):
    reader = client_for(churn, tmp_path, edits=False)
    assert reader.get("/export").status_code == reader.post("/retrain").status_code == 403


def test_several_labels_are_served_corrected_exported_and_retrained(tmp_path):
    client = client_for(nearkin.train(tagged(90), "tags", multi_label=";", **FIXED), tmp_path)
    row = {"message": tagged(90).filter(tags="billing;delivery")["message"][0]}
    (answer,) = client.post("/predict", json={"rows": [row]}).json()["rows"]
    assert answer["prediction"] == "billing;delivery"
    assert client.post("/add", json={"rows": [row | {"tags": "login; new"}]}).json()["stale"]
    page = client.get("/export", params={"start": 90}).json()
    assert page == {"rows": [{"id": 90, **row, "tags": "login;new"}], "total": 91}
    assert not client.post("/retrain").json()["stale"]
    assert nearkin.load(tmp_path / "m").summary.rows == 91
