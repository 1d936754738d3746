"""The source files that a kernel is made from.

Compiled code holds the code of every function that it calls and the value of every constant that it
names. Those can only come from its own module, or from one that the module reaches by imports.
"""

import functools
import hashlib
import re
from pathlib import Path

# The package imports its own modules in this one way. Parsing in full would slow the import.
_RELATIVE_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@functools.cache
def hash_sources(path: Path) -> bytes | None:
    """A hash of a module and of all that it reaches; None if one of them cannot be read."""
    reached, waiting = dict[Path, bytes](), [path]
    try:
        while waiting:
            if (module := waiting.pop()) not in reached:
                reached[module], imported = _read(module)
                waiting += imported
    except OSError:
        return None
    return hashlib.sha256(b"".join(reached.values())).digest()


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A module's hash, and the files of the modules that it imports."""
    source, imported = path.read_bytes(), []
    for dots, module, names in _RELATIVE_IMPORT.findall(source.decode()):
        target = path.parents[len(dots) - 1].joinpath(*module.split("."))
        imported.append(_file_of(target))
        if target.is_dir():  # What is imported from a package may be a module of it.
            submodules = (_file_of(target / name) for name in re.findall(r"\w+", names))
            imported += filter(Path.is_file, submodules)
    return hashlib.sha256(source).digest(), imported


def _file_of(module: Path) -> Path:
    return module / "__init__.py" if module.is_dir() else module.with_suffix(".py")
