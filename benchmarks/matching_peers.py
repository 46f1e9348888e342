"""How skrub and Splink are set up for benchmarks/matching.py. Each gives a score for some pairs."""

import logging

import polars as pl

# A word is a blocking key if no more than this many rows have it.
MOST_ROWS_IN_BLOCK = 50


def names(table):
    """The short texts, without the descriptions that only hurt both peers."""
    return [c.name for c in table if c.dtype == pl.String and c.str.len_chars().mean() < 100]


def numbers(table):
    return [c.name for c in table if c.dtype != pl.String and c.name != "id"]


def fuzzy_join(lists, numbers_as=None):
    """On all the short texts as one key. Numbers and dates may join it, as "text" or "numbers"."""
    import skrub

    others = numbers(lists.left)
    in_key = names(lists.left) + (others if numbers_as == "text" else [])
    beside = others if numbers_as == "numbers" else []
    key = pl.concat_str(pl.col(in_key), separator=" ", ignore_nulls=True)
    filled = [pl.col(name).to_physical().fill_null(strategy="mean") for name in beside]
    left, right = (t.select("id", *filled, key=key).to_pandas() for t in (lists.left, lists.right))
    joined = skrub.fuzzy_join(
        left, right, on=["key", *beside], suffix="_right", add_match_info=True
    )
    ends = zip(joined["id"], joined["id_right"], strict=True)
    return dict(zip(ends, -joined["skrub_Joiner_rescaled_distance"], strict=True))


def splink(lists):
    """Blocked on any shared rare word, or where words are few, on any equal number or date.

    Names are compared by their words and their spelling.
    """
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    logging.disable(logging.WARNING)
    texts, others = names(lists.left), numbers(lists.left)
    tables = [prepared(each, texts, others, lists) for each in (lists.left, lists.right)]
    blocking, training = [block_on("rare", arrays_to_explode=["rare"])], [block_on("rarest")]
    if tables[0]["rarest"].is_null().mean() > 0.5:
        blocking = training = [block_on(name) for name in others]
    settings = SettingsCreator(
        "link_only",
        unique_id_column_name="id",
        probability_two_random_records_match=0.5 / max(map(len, tables)),
        blocking_rules_to_generate_predictions=blocking,
        comparisons=[
            *(by_words(name) for name in texts),
            compare.ArrayIntersectAtSizes("rare", [4, 2, 1]),
            *(compare.ExactMatch(name) for name in others),
        ],
    )
    database = DuckDBAPI()
    frames = [
        database.register(t.to_arrow(), dataset_display_name=n)
        for t, n in zip(tables, "ab", strict=True)
    ]
    linker = Linker(frames, settings)
    linker.training.estimate_u_using_random_sampling(1e6, seed=1)
    for rule in training:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    found = linker.inference.predict().as_pandas_dataframe()
    return dict(
        zip(zip(found["id_l"], found["id_r"], strict=True), found["match_weight"], strict=True)
    )


def prepared(table, texts, others, lists):
    def words(name):
        plain = pl.col(name).str.to_lowercase().str.replace_all(r"[-./']", "")
        return plain.str.extract_all(r"\w+").list.unique()

    every = pl.concat_list(words(name).fill_null([]) for name in texts).list.unique().alias("word")
    both = pl.concat(each.select(every) for each in (lists.left, lists.right))
    counts = (
        both["word"]
        .explode()
        .value_counts()
        .filter(pl.col("count").is_between(2, MOST_ROWS_IN_BLOCK))
    )
    shared = table.select("id", every).explode("word").join(counts, "word").sort("count", "word")
    keys = shared.group_by("id").agg(rare="word", rarest=pl.col("word").first())
    columns = [words(name).alias(f"{name}_words") for name in texts]
    return table.select("id", *others, pl.col(texts).str.to_lowercase(), *columns).join(
        keys, "id", "left"
    )


def by_words(name):
    import splink.comparison_level_library as level
    from splink.comparison_library import CustomComparison

    ends = f'"{name}_words_l", "{name}_words_r"'
    share = f"len(list_intersect({ends})) / len(list_distinct(list_concat({ends})))"
    return CustomComparison(
        output_column_name=name,
        comparison_levels=[
            level.NullLevel(name),
            level.ExactMatchLevel(name),
            *(level.CustomLevel(f"{share} >= {least}") for least in (0.8, 0.6)),
            level.JaroWinklerLevel(name, 0.92),
            *(level.CustomLevel(f"{share} >= {least}") for least in (0.45, 0.3, 0.15)),
            level.ElseLevel(),
        ],
    )
