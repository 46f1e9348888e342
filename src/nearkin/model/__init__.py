"""From a table to a tuned model with an honest score, and from a model to predictions.

Each part imports only those below it.

    auditing     wrong labels, copies and outliers
    training/    start at `train`
    model        the public face of a state
    io/          the model file and pickles; it alone knows their schema
    editing/     add, remove and relabel
    prediction/  the columns of `predict`, explanations, and scores on other data
    export       the stored rows as a table
    state        all that a model is at one moment
    task         which task a target column sets
    targets/     from that column's cells to a task's targets, and back
    recipe       the options and columns that training again needs
    roles        from a table's other columns to a dataset
    splitting    the columns that say how rows are split for validation
    held_out     the outcomes of validation, which calibrate
    summary      what training found, as plain data
    outlier_scores  how odd each row is
    predictor    views, and their vote
    table_index  an encoder and an index, with no labels
    dataset      rows, with their ids, weights, groups and copies
    scope        which stored rows a row may be compared with
    options      what the user asks of training
    decisions    the positive class, a threshold and costs
    spelled      ids and labels as a cell would hold them
"""

from typing import TYPE_CHECKING

from nearkin.model.model import Model, load

__all__ = ["Model", "load", "train"]

if TYPE_CHECKING:
    from nearkin.model.training.train import train
else:

    def __getattr__(name: str) -> object:
        """Training imports scikit-learn, which would take most of the time of a prediction."""
        if name != "train":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from nearkin.model.training.train import train

        return train
