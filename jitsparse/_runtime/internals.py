"""The private parts of Numba that we use. Each may be gone, and then costs only speed."""

import contextlib
import functools
import importlib
import operator
from typing import Any


def private(module: str, name: str) -> Any:
    """A member of a module of ``numba.core``, or None if this Numba lacks it."""
    try:
        return operator.attrgetter(name)(importlib.import_module(f"numba.core.{module}"))
    except (ImportError, AttributeError):
        return None


@functools.cache
def has_feature(name: str) -> bool:
    """Whether Numba is known to compile for a processor with this feature, by LLVM's name."""
    with contextlib.suppress(AttributeError, TypeError, LookupError):
        codegen = private("registry", "cpu_target.target_context.codegen")()
        return f"+{name}" in codegen.magic_tuple()[2].split(",")
    return False
