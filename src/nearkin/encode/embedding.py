"""Text as a pretrained sentence-transformers model sees it."""

import hashlib
import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, missing_extra
from nearkin.learn.arrays import Singles

_log = logging.getLogger(__name__)

_TEXTS_PER_REPORT = 1000


@dataclass(frozen=True)
class Embedding:
    """A model's name or folder, and a digest of its weights that says it is still the same one."""

    name: str
    digest: str

    @classmethod
    def open(cls, name: str) -> Self:
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        network = _load(name)
        embedding = cls(name, _digest(network))
        vars(embedding)["network"] = network
        return embedding

    @cached_property
    def network(self) -> Any:
        network = _load(self.name)
        if _digest(network) != self.digest:
            raise NearkinError(
                f"The embedding model {self.name!r} is not the one that this model was trained "
                "with: its weights or vocabulary differ. Restore that one, or train again."
            )
        return network

    @cached_property
    def _remembered(self) -> dict[str, Singles]:
        return {}

    def encoder(self, column: str) -> "EmbeddingEncoder":
        return EmbeddingEncoder(column, self)

    def remember(self, texts: pl.Series) -> None:
        """Embed these now, once, for every fold that will ask for them."""
        self._remembered.update(self._embed_new(texts))

    def vectors(self, texts: pl.Series) -> Singles:
        new = self._embed_new(texts)
        return np.array([new.get(text, self._remembered.get(text)) for text in texts.fill_null("")])

    def _embed_new(self, texts: pl.Series) -> dict[str, Singles]:
        new = [text for text in texts.fill_null("").unique() if text not in self._remembered]
        # Texts of a like length waste no time on padding, and the order is the same on every run.
        new.sort(key=lambda text: (len(text), text))
        found: dict[str, Singles] = {}
        for start in range(0, len(new), _TEXTS_PER_REPORT):
            if len(new) > _TEXTS_PER_REPORT:
                _log.info("Embedding: %s of %s texts", f"{start:,}", f"{len(new):,}")
            batch = new[start : start + _TEXTS_PER_REPORT]
            vectors = self.network.encode(batch, normalize_embeddings=True, show_progress_bar=False)
            found.update(zip(batch, vectors.astype(np.float32), strict=True))
        return found


@dataclass(frozen=True)
class EmbeddingEncoder:
    column: str
    embedding: Embedding

    @cached_property
    def width(self) -> int:
        return self.embedding.vectors(pl.Series([""])).shape[1]

    def transform(self, texts: pl.Series) -> Singles:
        return self.embedding.vectors(texts)


def _load(name: str) -> Any:
    _log.info("Loading %s", name)
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise missing_extra("Embedding text", "embed") from error
    try:
        return SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise NearkinError(
            f"Cannot load the embedding model {name!r}: {str(error).splitlines()[0]} "
            "Give a sentence-transformers model's name or folder."
        ) from error


def _digest(network: Any) -> str:
    digest = hashlib.sha256(repr(sorted(network.tokenizer.get_vocab().items())).encode())
    # Not by name, since the libraries rename their layers from one version to the next.
    layers = (each.detach().cpu().float().contiguous().numpy() for each in network.parameters())
    for layer_digest in sorted(hashlib.sha256(layer).digest() for layer in layers):
        digest.update(layer_digest)
    return digest.hexdigest()
