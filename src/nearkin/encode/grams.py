"""Short texts as sets of character runs and words, which survive slips, reordering and dashes.

The terms are hashed, in whole arrays at a time, as there may be millions of them.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from nearkin.learn.arrays import Ints

_BITS = 22
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SPACE = ord(" ")
_TEXTS_PER_BATCH = 20_000
_COMMONER = 5


def simplified(texts: pl.Series) -> pl.Series:
    """Lower-case words without accents. What a dash, dot or slash joined is one word."""
    plain = texts.fill_null("").str.normalize("NFKD").str.to_lowercase()
    joined = plain.str.replace_all(r"[\u0300-\u036f'’\-‐‑./]", "")
    return joined.str.replace_all(r"[^\pL\pN\pM]+", " ").str.strip_chars()


def without_slips(texts: pl.Series) -> pl.Series:
    """For `simplified` texts: each word that is one slip from a far commoner word becomes that.

    Otherwise a slip, being rare, would outweigh all the common words beside it. Two words are one
    slip apart if they are equal once each has lost a letter at most.
    """
    words, word = texts.str.split(" "), pl.col("word")
    counts = words.alias("word").explode(empty_as_null=False).value_counts(name="n")
    counts = counts.filter(word.str.contains(r"^\pL{4,20}$"))
    cuts = (word.str.head(n) + word.str.slice(n + 1) for n in range(21))
    stems = counts.with_columns(stem=pl.concat_list(cuts).list.unique()).explode(
        "stem", empty_as_null=False
    )
    common = stems.filter(pl.col("n") >= _COMMONER).sort("n", "word").unique("stem", keep="last")
    slips = stems.join(common, "stem").filter(pl.col("n_right") >= _COMMONER * pl.col("n"))
    slips = slips.sort("n_right", "word_right").unique("word", keep="last")
    mended = pl.element().replace(slips["word"], slips["word_right"])
    return words.list.eval(mended).list.join(" ") if len(slips) else texts


def gram_sets(texts: pl.Series) -> csr_array:
    """For `simplified` texts: runs of three or four characters, and each word's first one."""
    starts = range(0, len(texts), _TEXTS_PER_BATCH)
    return vstack([_grams(texts.slice(start, _TEXTS_PER_BATCH)) for start in starts], format="csr")


def match_sets(texts: pl.Series, pattern: str) -> csr_array:
    """Each text's matches of a regular expression."""
    found = texts.str.extract_all(pattern)
    rows = np.repeat(np.arange(len(texts)), found.list.len())
    terms = found.filter(found.list.len() > 0).explode().rank("dense").to_numpy()
    return _sets(rows, terms, len(texts))


def _grams(texts: pl.Series) -> csr_array:
    padded = " " + texts + " "
    codes = np.frombuffer(padded.str.join().item().encode("utf-32-le"), np.uint32)
    owners = np.repeat(np.arange(len(texts)), padded.str.len_chars())
    hashes, is_letter = codes.astype(np.uint64), codes != _SPACE
    rows, terms = [], []
    for size in (2, 3, 4):
        hashes = (hashes[:-1] * _MULTIPLIER + codes[size - 1 :]) * _MULTIPLIER
        # A run may begin or end with the space around its word, but has none inside.
        wanted = is_letter[1:][: len(hashes)] & is_letter[size - 2 :][: len(hashes)]
        if size == 2:
            wanted = ~is_letter[:-1] & is_letter[1:]
        rows.append(owners[: len(hashes)][wanted])
        terms.append(hashes[wanted] >> np.uint64(64 - _BITS))
    return _sets(np.concatenate(rows), np.concatenate(terms), len(texts))


def _sets(rows: Ints, terms: NDArray[np.integer], n_rows: int) -> csr_array:
    places = rows.astype(np.int32), (terms % 2**_BITS).astype(np.int32)
    marks = csr_array((np.ones(len(rows), np.float32), places), shape=(n_rows, 2**_BITS))
    marks.data[:] = 1
    return marks
