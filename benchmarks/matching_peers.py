"""How skrub and Splink are set up for benchmarks/matching.py. Each gives a score for some pairs."""

import logging

import polars as pl

# A word is a blocking key if no more than this many rows have it.
MOST_ROWS_IN_BLOCK = 50


def names(table):
    """The short texts, without the descriptions that only hurt both peers."""
    return [c.name for c in table if c.dtype == pl.String and c.str.len_chars().mean() < 100]


def fuzzy_join(lists):
    """On all the short texts as one key."""
    import skrub

    left, right = (
        table.select(
            "id", key=pl.concat_str(pl.col(names(lists.left)), separator=" ", ignore_nulls=True)
        )
        for table in (lists.left, lists.right)
    )
    joined = skrub.fuzzy_join(
        left.to_pandas(), right.to_pandas(), on="key", suffix="_right", add_match_info=True
    )
    ends = zip(joined["id"], joined["id_right"], strict=True)
    return dict(zip(ends, -joined["skrub_Joiner_rescaled_distance"], strict=True))


def splink(lists):
    """Blocked on any shared rare word. Names are compared by their words and their spelling."""
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    logging.disable(logging.WARNING)
    texts = names(lists.left)
    others = [c.name for c in lists.left if c.dtype != pl.String and c.name != "id"]
    tables = [prepared(each, texts, others, lists) for each in (lists.left, lists.right)]
    blocking = block_on("rare", arrays_to_explode=["rare"])
    settings = SettingsCreator(
        "link_only",
        unique_id_column_name="id",
        probability_two_random_records_match=0.5 / max(map(len, tables)),
        blocking_rules_to_generate_predictions=[blocking],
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
    linker.training.estimate_parameters_using_expectation_maximisation("l.rarest = r.rarest")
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
