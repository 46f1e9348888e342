"""A disk cache of compiled kernels that cannot go stale or be crossed between processes.

Numba's own has two faults. It watches only the file that defines a kernel, so it misses a change
to a callee. And it numbers its entries in a shared index, so two processes that compile at once
can file one signature's code under another's. Here an entry is one file, named by a hash of
everything that the code depends on.
"""

import hashlib
import logging
import pickle
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from nearkin.search.kernels.vectors import FEATURES

logger = logging.getLogger(__name__)


class KernelCache(caching.NullCache):
    """Stands in for a dispatcher's cache, through parts of Numba that are private.

    So any failure is a miss, which costs only time: an entry that is absent or cut short, no
    writeable folder, or a change in those parts.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            entry = pickle.loads(self._path(signature, context.codegen()).read_bytes())
            return numba.core.compiler.CompileResult._rebuild(context, *entry)
        logger.info("Compiling the search kernels (first run only)")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            path = self._path(signature, compiled.codegen)
            draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
            try:
                draft.write_bytes(serialize.dumps(compiled._reduce()))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            for entry in path.parent.glob("*.kernel"):
                if not entry.name.startswith(_digest_of_sources()):
                    entry.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        # Numba tries NUMBA_CACHE_DIR, then __pycache__, then the user's cache folder.
        place = caching.CompileResultCacheImpl(self._function)
        options = numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT
        variant = _digest(repr((signature, codegen.magic_tuple(), FEATURES, options)).encode())
        name = f"{_digest_of_sources()}-{place.filename_base}-{variant}.kernel"
        return Path(place.locator.get_cache_path(), name)


@cache
def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return _digest(b"".join(source.read_bytes() for source in sources))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
