"""The kinds of thing that a vote can predict, each behind `Task`."""

from nearkin.learn.tasks.classification import Classification
from nearkin.learn.tasks.multi_label import MultiLabel
from nearkin.learn.tasks.regression import Regression
from nearkin.learn.tasks.task import Answers, Calibrated, Task, Trials

__all__ = ["Answers", "Calibrated", "Classification", "MultiLabel", "Regression", "Task", "Trials"]
