"""The kinds of thing that a vote can predict, each behind `Task`."""

from nearkin.learn.tasks.classification import Classification
from nearkin.learn.tasks.regression import Regression
from nearkin.learn.tasks.task import Calibrated, Task

__all__ = ["Calibrated", "Classification", "Regression", "Task"]
