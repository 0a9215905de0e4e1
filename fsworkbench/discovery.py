"""Finds the classes in a package, so that a new filesystem or task needs no line in a list."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import TypeVar

Base = TypeVar("Base")


def subclasses_in(name: str, base: type[Base]) -> Iterator[type[Base]]:
    """Those that this module defines, or any module below it."""
    module = import_module(name)
    for one in list(vars(module).values()):
        if isinstance(one, type) and issubclass(one, base) and one is not base and one.__module__ == name:
            yield one
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        yield from subclasses_in(f"{name}.{inner.name}", base)
