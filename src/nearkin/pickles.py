"""Keeping pickles loadable: a version in each new one, and the module names that old ones hold."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from nearkin.errors import NearkinError

VERSION = 2

# The modules that the first release's pickles name and that are gone, each with its successor.
# Any of their classes that no successor has loads as `Retired`.
OLD_MODULES = {
    "nearkin.learn.estimators": "nearkin.estimators",
    "nearkin.learn.search_cv": "nearkin.estimators.search_cv",
    "nearkin.model.auto": "nearkin.estimators.auto",
    "nearkin.model.explanations": "nearkin.model.prediction.explanations",
    **dict.fromkeys(
        [
            *(f"nearkin.learn.{name}" for name in ("distances", "electorate", "uncertainty")),
            *(f"nearkin.model.{name}" for name in ("contest", "examples", "knowledge", "record")),
            *(f"nearkin.model.{name}" for name in ("selection", "spaces", "target")),
            "nearkin.learn.votes",
        ]
    ),
}


class Retired:
    """The attributes of an object whose class is gone, for its owner's `__setstate__` to read."""


class Versioned:
    """An estimator whose pickle holds a version, and no class but public ones."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_version": VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if (version := vars(self).pop("_version", 1)) > VERSION:
            raise NearkinError("The pickle is from a newer nearkin. Upgrade nearkin to load it.")
        self._restore(version)

    def _restore(self, version: int) -> None:
        """Turn the attributes that a pickle of this version held into today's."""


class _OldModules:
    """An importer for the modules in `OLD_MODULES`, and those inside them."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        for old, new in OLD_MODULES.items():
            if f"{name}.".startswith(f"{old}."):
                successor = new and new + name.removeprefix(old)
                return ModuleSpec(name, self, loader_state=successor, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        def find(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            successor = spec.loader_state and import_module(spec.loader_state)
            return getattr(successor, name, None) or type(name, (Retired,), {})

        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = find
        return module

    def exec_module(self, module: ModuleType) -> None:
        """It has no code."""


def accept_old_names() -> None:
    # First, because a folder that an upgrade has emptied would otherwise pass for the package.
    sys.meta_path.insert(0, _OldModules())
