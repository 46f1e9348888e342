"""The work that the search benchmarks time. Every library gets the same float32 rows."""

import gzip
import os
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

# Where Debian's dataset-fashion-mnist package puts the files.
FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


@dataclass(frozen=True)
class Line:
    key: str
    name: str
    load: Callable
    """Returns the stored rows and the queries, which are None in a self-search."""
    k: int = 10
    metric: str = "euclidean"
    target: float | None = None
    """How many times as fast as the fastest peer we mean to be."""
    with_build: bool = True


def normal(n_rows, width, n_queries):
    rows = np.random.default_rng(0).standard_normal((n_rows + n_queries, width), np.float32)
    return np.split(rows, [n_rows])


def uniform(n_rows, width, n_queries):
    rows = np.random.default_rng(0).random((n_rows + n_queries, width), np.float32)
    return np.split(rows, [n_rows])


def one_hot():
    """Five categories with 720 combinations between them, so every distance is a heavy tie."""
    rng = np.random.default_rng(0)
    rows = np.hstack([np.eye(n, dtype="f4")[rng.integers(n, size=33_000)] for n in range(2, 7)])
    return np.split(rows, [30_000])


def data_folder():
    if not os.environ.get("NEARKIN_DATA"):
        raise FileNotFoundError("set NEARKIN_DATA to the folder of public data")
    return Path(os.environ["NEARKIN_DATA"])


def wine_with_quality():
    files = [data_folder() / "wine" / f"winequality-{colour}.csv" for colour in ("white", "red")]
    table = np.vstack([np.loadtxt(file, delimiter=";", skiprows=1) for file in files])
    table = np.random.default_rng(0).permutation(table)
    rows = table[:, :-1]
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), np.digitize(table[:, -1], [5, 7])


def wine():
    return np.split(wine_with_quality()[0].astype(np.float32), [5_197])


def skin():
    file = data_folder() / "tables" / "skin.csv"
    return np.loadtxt(file, np.float32, delimiter=",", skiprows=1, usecols=(0, 1, 2)), None


def fashion_mnist():
    def images(part):
        content = gzip.decompress((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)

    return images("train"), images("t10k")


@cache
def newsgroups():
    from sklearn.feature_extraction.text import TfidfVectorizer

    train, test = [], []
    with tarfile.open(data_folder() / "20news-bydate.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            texts = train if "bydate-train" in member.name else test
            texts.append(archive.extractfile(member).read().decode("latin-1"))
    vectorizer = TfidfVectorizer(dtype=np.float32)
    return vectorizer.fit_transform(train).sorted_indices(), vectorizer.transform(test)


def embeddings(model):
    """Requests from CLINC150 and Banking77. Embedding takes minutes, so the result is kept."""
    file = Path(tempfile.gettempdir(), f"nearkin-{model}.npy")
    if not file.exists():
        import polars as pl

        names = "clinc150_train", "banking77_train", "clinc150_test", "banking77_test"
        tables = [pl.read_csv(data_folder() / "text" / f"{name}.csv") for name in names]
        texts = pl.concat(
            [*tables[:2], *(each.sample(1000, seed=0) for each in tables[2:])], how="diagonal"
        )
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(f"sentence-transformers/{model}").bfloat16()
        np.save(file, encoder.encode(texts["text"].to_list(), batch_size=128).astype(np.float32))
    return np.split(np.load(file), [-2_000])


def embedded(width, model):
    name = f"25,003 x {width} sentence embeddings, 2,000 queries"
    return Line(f"embedded-{width}", name, partial(embeddings, model), metric="cosine", target=4)


def made_up(key, make, n_rows, width, n_queries, **settings):
    queries = "1 query" if n_queries == 1 else f"{n_queries:,} queries"
    name = f"{n_rows:,} x {width} {make.__name__}, {queries}"
    return Line(key, name, partial(make, n_rows, width, n_queries), **settings)


LINES = [
    made_up("16", normal, 200_000, 16, 5_000, target=1.5),
    made_up("128", normal, 100_000, 128, 2_000, target=4),
    made_up("384", normal, 50_000, 384, 2_000, target=4),
    made_up("768", normal, 50_000, 768, 2_000, target=4),
    embedded(384, "all-MiniLM-L6-v2"),
    embedded(768, "all-mpnet-base-v2"),
    Line("fashion", "Fashion-MNIST, 10,000 queries", fashion_mnist, target=3),
    made_up("manhattan", normal, 50_000, 32, 2_000, metric="manhattan", target=2),
    made_up("3", uniform, 1_000_000, 3, 100_000, target=1.2),
    made_up("8", uniform, 1_000_000, 8, 100_000, target=3),
    Line("skin", "`skin.csv` against itself", skin, target=1.5),
    Line("news", "20 Newsgroups TF-IDF, 7,532 queries", newsgroups, 5, "cosine", target=3),
    made_up("16-k1", normal, 200_000, 16, 5_000, k=1),
    made_up("16-k100", normal, 200_000, 16, 5_000, k=100),
    made_up("3-k1", uniform, 200_000, 3, 50_000, k=1),
    made_up("3-k100", uniform, 200_000, 3, 50_000, k=100),
    made_up("cosine", normal, 50_000, 32, 2_000, metric="cosine"),
    Line("one-hot", "30,000 x 20 one-hot, 3,000 queries", one_hot),
    Line("wine", "Wine, 5,197 x 11, 1,300 queries", wine, 5),
    Line("wine-k100", "Wine, 5,197 x 11, 1,300 queries", wine, 100),
    Line("news-k100", "20 Newsgroups TF-IDF, 7,532 queries", newsgroups, 100, "cosine"),
    made_up("128-q100", normal, 100_000, 128, 100),
    made_up("128-q1", normal, 100_000, 128, 1),
    made_up("128-built-q100", normal, 100_000, 128, 100, with_build=False),
    made_up("128-built-q1", normal, 100_000, 128, 1, with_build=False),
    made_up("128-million-q1", normal, 1_000_000, 128, 1, with_build=False, target=4),
    made_up("3-built-q1", uniform, 200_000, 3, 1, with_build=False),
]
