"""Text as a pretrained sentence-transformers model sees it."""

import hashlib
import logging
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.encode.encoder import ColumnEncoder
from nearkin.errors import NearkinError, missing_extra
from nearkin.learn.arrays import Singles

_log = logging.getLogger(__name__)

_TEXTS_PER_REPORT = 1000
# No tokenizer spends more characters than this on a token, on average.
_CHARACTERS_PER_TOKEN = 20


@dataclass(frozen=True)
class Embedding:
    """A model's name or folder, and a digest of its weights that says it is still the same one."""

    name: str
    digest: str
    device: str | None = None

    @classmethod
    def open(cls, name: str, device: str | None = None) -> Self:
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        network = _load(name, device)
        embedding = cls(name, _digest(network), device)
        vars(embedding)["network"] = network
        return embedding

    def on(self, device: str | None) -> Self:
        return self if device == self.device else replace(self, device=device)

    def found_from(self, model_file: Path) -> Self:
        """The embedding with its folder, which may have moved along with the model's file."""
        saved = PureWindowsPath(self.name)  # It parts a path at either kind of slash.
        if not saved.root or Path(self.name).is_dir():
            return self
        tails = [saved.parts[start:] for start in range(1, len(saved.parts))]
        places = (above.joinpath(*tail) for above in model_file.resolve().parents for tail in tails)
        if (place := next(filter(os.path.isdir, places), None)) is None:
            raise NearkinError(
                f"The embedding model's folder {self.name} is gone. Put it back, or put it or a "
                f"link to it beside {model_file} under the name {saved.name!r}."
            )
        return replace(self, name=str(place))

    @cached_property
    def network(self) -> Any:
        network = _load(self.name, self.device)
        if _digest(network) != self.digest:
            raise self.changed("its weights or vocabulary differ")
        return network

    def changed(self, how: str) -> NearkinError:
        return NearkinError(
            f"The embedding model {self.name!r} is not the one that this model was trained "
            f"with: {how}. Restore that one, or train again."
        )

    @property
    def most_tokens(self) -> int | None:
        return self.network.max_seq_length

    def count_cut(self, texts: pl.Series) -> int:
        """How many of the texts go on past what the network reads."""
        if not (most := self.most_tokens) or most > 2**31:
            return 0
        # A token is a byte at least, and a few mark the ends.
        long = texts.filter(texts.str.len_bytes() > most - 8).str.head(most * _CHARACTERS_PER_TOKEN)
        if long.is_empty():
            return 0
        tokens = self.network.tokenizer(long.to_list(), truncation=True, max_length=most + 1)
        return sum(len(ids) > most for ids in tokens["input_ids"])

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
class EmbeddingEncoder(ColumnEncoder):
    embedding: Embedding

    @cached_property
    def width(self) -> int:
        return self.embedding.vectors(pl.Series([""])).shape[1]

    def transform(self, texts: pl.Series) -> Singles:
        return self.embedding.vectors(texts)


def _load(name: str, device: str | None) -> Any:
    _log.info("Loading %s", name)
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise missing_extra("Embedding text", "embed") from error
    try:
        return SentenceTransformer(name, device=device, trust_remote_code=False)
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
