"""A small saved index for each version of its format.

`python -m tests.promises.old_indexes` writes that of a new version. Older ones are never rewritten.
"""

from pathlib import Path

import numpy as np

from nearkin import Index
from nearkin.search.saving import FORMAT_VERSION

FOLDER = Path(__file__).parent / "indexes"
ROWS = (np.arange(600 * 7) ** 3 % 1009).reshape(600, 7) - 500.0


def made():
    index = Index(ROWS[:590], "cosine", engine="quantized")
    index.add(ROWS[590:])
    index.remove([4, 595])
    return index


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    if not (path := FOLDER / f"format-{FORMAT_VERSION}.index").exists():
        made().save(path)
