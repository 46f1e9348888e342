"""A program written against a release keeps working in every later one."""

from tests.promises.surface import PROMISED, surface


def test_nothing_public_has_gone_and_nothing_new_is_unrecorded():
    promised, present = set(PROMISED.read_text().splitlines()), surface()
    assert not sorted(promised - present), "These were promised, and must come back"
    assert not sorted(present - promised), "To promise these: python -m tests.promises.surface"
