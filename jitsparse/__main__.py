"""Run a script or a module with `jitsparse.accelerate` on."""

import builtins
import importlib.util
import os
import pkgutil
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from ._accelerate.switch import accelerate

_USAGE = """\
usage: python -m jitsparse SCRIPT [ARGUMENTS]
       python -m jitsparse -m MODULE [ARGUMENTS]

Run a program as python would, with SciPy's sparse arrays accelerated."""


def main(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help", *_]:
            print(_USAGE)
        case ["-m", module, *rest]:
            accelerate()
            spec = _find(module)
            sys.argv[:] = str(spec.origin), *rest
            _run(spec)
        case [script, *_] if not script.startswith("-"):
            sys.argv[:] = arguments
            accelerate()
            _run_script(os.path.abspath(script))
        case _:
            _refuse(_USAGE)


def _find(module: str) -> ModuleSpec:
    try:
        spec = importlib.util.find_spec(module)
    except ModuleNotFoundError:
        spec = None
    if spec is None:
        _refuse(f"jitsparse: no module named {module!r}")
    return spec if spec.submodule_search_locations is None else _find(f"{module}.__main__")


def _run_script(path: str) -> None:
    """A file, or a folder or a zip that has a ``__main__.py``."""
    folder = pkgutil.get_importer(path)
    if folder and (spec := folder.find_spec("__main__")):
        sys.path[: not sys.flags.safe_path] = [path]
        return _run(spec)
    if folder or not os.path.exists(path):
        _refuse(f"jitsparse: there is no program at {path!r}")
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    module, loader = ModuleType("__main__"), SourceFileLoader("__main__", path)
    module.__file__, module.__loader__ = path, loader
    return _execute(loader.source_to_code(loader.get_data(path), path), module)


def _run(spec: Any) -> None:
    _execute(spec.loader.get_code(spec.name), importlib.util.module_from_spec(spec))


def _execute(code: Any, module: ModuleType) -> None:
    """`runpy` would take ``__main__`` back at the last line, before threads and `atexit` end."""
    vars(module).update(__name__="__main__", __builtins__=builtins)
    sys.modules["__main__"] = module
    exec(code, vars(module))


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
