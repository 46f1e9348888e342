import pytest

from tests.fuzz import try_model, try_table


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("attempt", [try_table, try_model])
def test_damage_gives_a_result_or_a_refusal(attempt, tmp_path):
    assert {attempt(seed, tmp_path) for seed in range(100)} == {True, False}
