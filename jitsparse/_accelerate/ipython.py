"""``%load_ext jitsparse`` and ``%unload_ext jitsparse``."""

from .switch import accelerate
from .usage import Usage

_loaded: list[Usage] = []


def load_ipython_extension(shell: object) -> None:
    _loaded.append(accelerate())


def unload_ipython_extension(shell: object) -> None:
    while _loaded:
        _loaded.pop().stop()
