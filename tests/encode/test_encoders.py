from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.sparse import issparse
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.terms import words
from nearkin.encode.text import TermCounter
from nearkin.learn.arrays import dense
from tests.tables import messages, orchard


def encode(training, queries=None, *, text=False, max_terms=None):
    frame = pl.DataFrame({"x": training})
    encoder, matrix = FrameEncoder.fit_transform(frame, ["x"] * text, TermCounter(max_terms))
    if queries is not None:
        matrix = encoder.transform(pl.DataFrame({"x": queries}, schema=frame.schema))
    return dense(matrix)


def apart(first, second):
    return np.linalg.norm(first - second)


def test_numbers_with_an_honest_long_tail_are_standardised():
    values = np.random.default_rng(0).lognormal(sigma=0.8, size=2000)
    np.testing.assert_allclose(encode(values), StandardScaler().fit_transform(values[:, None]))


@pytest.mark.parametrize("n_rows", [12, 100, 5000])
@pytest.mark.parametrize("slip", [1e9, -99999.0, 1e308])
def test_an_extreme_value_neither_squashes_the_rest_nor_runs_away(n_rows, slip):
    ordinary = np.random.default_rng(0).normal(50, 5, n_rows)
    encoded = encode(np.append(ordinary, slip))
    np.testing.assert_allclose(encoded[:-1], encode(ordinary))
    assert 3 < abs(encoded[-1, 0]) < 8


def test_a_rare_flag_is_not_taken_for_an_outlier():
    encoded = encode([0.0] * 99 + [1.0])
    assert encoded[-1, 0] - encoded[0, 0] == pytest.approx(1 / np.sqrt(0.99 * 0.01))


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_unit_of_a_number_does_not_matter(unit):
    values = np.arange(10.0)
    np.testing.assert_allclose(encode(values * unit), encode(values))


def test_a_gap_sits_at_the_mean_and_is_marked_where_training_had_gaps():
    assert encode([1.0, 3.0, None]).tolist() == [[-1, 0], [1, 0], [0, 1]]
    assert encode([1.0, 3.0], [None]).tolist() == [[0]]


def test_a_constant_column_adds_nothing_to_any_distance():
    assert encode([7.0, 7.0], [7.0, 1e6]).tolist() == [[0], [0]]


def test_categories_ignore_case_and_keep_the_unseen_equally_far_from_all():
    encoded = encode(["Red", "blue", None], ["RED", "blue", None, "green"])
    assert encoded.tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_very_many_levels_stay_sparse_and_distinct():
    frame = pl.DataFrame({"town": [f"t{n % 5000}" for n in range(10_000)], "size": np.arange(1e4)})
    _, matrix = FrameEncoder.fit_transform(frame)
    assert issparse(matrix)
    assert (matrix.shape[1], matrix.nnz) == (5001, 20_000)


def test_times_of_day_wrap_at_midnight():
    late, early, noon = encode([time(h) for h in range(24)], [time(23, 50), time(0, 10), time(12)])
    assert apart(late[1:], early[1:]) < 0.1 < apart(late[1:], noon[1:])


def test_dates_have_a_position_a_weekday_and_a_season():
    days = [date(2020, 1, 1) + timedelta(n) for n in range(1500)]
    encoded = encode(days)
    assert encoded.shape[1] == 5
    assert apart(encoded[0], encoded[7]) < apart(encoded[0], encoded[3])
    assert apart(encoded[0], encoded[364]) < apart(encoded[0], encoded[182])


def test_monthly_dates_have_no_weekday():
    assert encode([date(2020 + n // 12, n % 12 + 1, 1) for n in range(36)]).shape[1] == 3


def test_no_kind_of_block_wins_by_its_width():
    rng = np.random.default_rng(0)
    blocks = [
        encode(rng.normal(size=400)),
        encode([f"level {n}" for n in rng.integers(40, size=400)]),
        encode([datetime(2020, 1, 1) + timedelta(days) for days in rng.random(400) * 900]),
        encode(
            [" ".join(f"w{n}" for n in rng.integers(900, size=9)) for _ in range(400)], text=True
        ),
    ]
    assert [pdist(block, "sqeuclidean").mean() for block in blocks] == pytest.approx(
        [2] * 4, abs=0.1
    )


@pytest.mark.parametrize("max_terms", [None, 10])
def test_text_is_scikit_learns_tfidf(max_terms):
    texts = [*messages()["message"], "Ça coûte 20 € à Zürich, isn't it?"]
    expected = TfidfVectorizer(max_features=max_terms).fit_transform(texts).toarray()
    np.testing.assert_allclose(encode(texts, text=True, max_terms=max_terms), expected)


@pytest.mark.parametrize(
    ("query", "near", "far"),
    [
        ("今天天气很好", "明天天气不好", "我想买一本书"),
        ("東京へ行きたいです", "東京に住んでいます", "猫が好き"),
        ("ฉันชอบกินข้าว", "เขากินข้าวแล้ว", "รถไฟมาสาย"),
        ("मुझे किताब चाहिए", "यह किताब अच्छी है", "मौसम ठंडा"),
    ],
)
def test_any_script_finds_the_similar_text(query, near, far):
    asked, close, distant = encode([near, far], [query, near, far], text=True)
    assert asked @ close > asked @ distant + 0.2


def test_words_keep_their_vowel_marks_and_either_form_of_an_accent():
    assert words("किताब cafe\u0301") == ["किताब", "café"]


def test_texts_without_a_word_still_encode():
    assert encode(["a", "?", None], text=True).tolist() == [[0], [0], [0]]


def test_encoding_is_the_same_to_the_bit_in_any_row_order_and_as_a_query():
    frame = orchard(120).hstack(messages(120))
    order = np.random.default_rng(1).permutation(120)
    encoder, matrix = FrameEncoder.fit_transform(frame, ["message"])
    _, shuffled = FrameEncoder.fit_transform(frame[order], ["message"])
    np.testing.assert_array_equal(dense(shuffled), dense(matrix)[order])
    np.testing.assert_array_equal(dense(encoder.transform(frame[:1])), dense(matrix)[:1])
