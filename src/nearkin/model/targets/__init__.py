"""The way between a target column's cells and each task's targets."""

from nearkin.model.targets.classes import ClassTarget
from nearkin.model.targets.label_sets import LabelSetTarget
from nearkin.model.targets.numbers import NumberTarget
from nearkin.model.targets.target import Target

__all__ = ["ClassTarget", "LabelSetTarget", "NumberTarget", "Target"]
