"""Where rows were read from, in the terms in which a person would look them up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearkin.reading.blocks import IN_MEMORY, Block, Origin

_NO_FILE = -1


@dataclass(frozen=True)
class InputFile:
    """`unit` is what its positions count, such as lines."""

    name: str
    unit: str
    sheet: str | None

    @classmethod
    def of(cls, origin: Origin) -> Self | None:
        """None for a frame, and for documents, whose ids are their paths already."""
        is_file = origin.name != IN_MEMORY and not origin.documents
        return cls(origin.name, origin.unit, origin.sheet) if is_file else None


@dataclass(frozen=True, eq=False)
class Places:
    """For each row, its file's code among the `files`, and its position there."""

    files: tuple[InputFile, ...]
    codes: NDArray[np.int64]
    positions: NDArray[np.int64]

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> Self:
        return cls.unknown(0).plus(*map(cls._of_block, blocks))

    @classmethod
    def _of_block(cls, block: Block) -> Self:
        if not (file := InputFile.of(block.origin)):
            return cls.unknown(len(block.positions))
        positions = block.positions.to_numpy().astype(np.int64)
        return cls((file,), np.zeros_like(positions), positions)

    @classmethod
    def unknown(cls, n_rows: int) -> Self:
        return cls((), np.full(n_rows, _NO_FILE), np.zeros(n_rows, np.int64))

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> Self:
        return replace(self, codes=self.codes[rows], positions=self.positions[rows])

    def plus(self, *more: Self) -> Self:
        parts = self, *more
        files = tuple(dict.fromkeys(file for part in parts for file in part.files))
        code_of = {file: code for code, file in enumerate(files)}
        codes = [np.array([*map(code_of.get, part.files), _NO_FILE])[part.codes] for part in parts]
        positions = [part.positions for part in parts]
        return type(self)(files, np.concatenate(codes), np.concatenate(positions))

    def describe(self, row: int) -> str | None:
        """Such as "red.csv, line 12"."""
        if self.codes[row] == _NO_FILE:
            return None
        file, position = self.files[self.codes[row]], self.positions[row]
        name = self._short_names[file.name]
        if file.sheet is not None:
            return f"{name}, sheet {file.sheet}, row {position}"
        # No editor numbers the rows of Parquet or of an array, and programs count them from 0.
        return f"{name}, {file.unit} {position}{' from 0' * (file.unit == 'row')}"

    @cached_property
    def _short_names(self) -> dict[str, str]:
        """A file's folder is given only where it tells two files apart."""
        names = {file.name: PurePath(file.name).name for file in self.files}
        uses = Counter(names.values())
        return {path: name if name and uses[name] == 1 else path for path, name in names.items()}

    def is_sound(self, n_rows: int) -> bool:
        are_files = np.all((self.codes >= _NO_FILE) & (self.codes < len(self.files)))
        return self.codes.shape == self.positions.shape == (n_rows,) and bool(are_files)
