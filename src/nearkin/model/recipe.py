"""What a model keeps of how it was trained, so that it can be trained again."""

from dataclasses import dataclass

from nearkin.model.options import FitOptions
from nearkin.model.splitting import Splitting


@dataclass(frozen=True)
class Recipe:
    """`embed` is the name of the embedding model that was tried, whether or not it was kept.

    Format 1 did not record the options. For such a model they are what its summary shows of them.
    """

    options: FitOptions
    embed: str | None
    splitting: Splitting
    is_recorded: bool = True
