"""From a table to a tuned model with an honest score, and from a model to predictions.

Start at `training.train`. `fitting.fit` makes a predictor from some examples; `validation` calls it
on folds to get a score, and `train` calls it once more on every row to get the model.
"""

from nearkin.model.model import Model, load
from nearkin.model.training import train

__all__ = ["Model", "load", "train"]
