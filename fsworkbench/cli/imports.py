"""The heavy packages are imported late, by the command that needs them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_quickly() -> Iterator[None]:
    """Modules stay for good, so they need not be searched for garbage, now or at the exit."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
