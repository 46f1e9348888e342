"""From a table to a tuned model with an honest score, and from a model to predictions.

Each part imports only those below it.

    auditing     wrong labels, copies and outliers
    training/    start at `train`
    model        the public face of a state
    io/          the model file and pickles; it alone knows their schema
    editing/     add, remove and relabel
    prediction/  the columns of `predict`, explanations, and scores on other data
    state        all that a model is at one moment
    task         from the target column's cells to a task, and back
    roles        from a table's other columns to a dataset
    held_out     the outcomes of validation, which calibrate
    summary      what training found, as plain data
    predictor    views, and their vote
    table_index  an encoder and an index, with no labels
    dataset      rows, with their ids, weights, groups and copies
    scope        which stored rows a row may be compared with
    options      what the user asks for
"""

from nearkin.model.model import Model, load
from nearkin.model.training.train import train

__all__ = ["Model", "load", "train"]
