"""Run a script or a module with `jitsparse.accelerate` on."""

import atexit
import builtins
import importlib.util
import os
import pkgutil
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from . import _IS_COMMAND
from ._accelerate.imports import ImportWatcher

_WATCHED = {"jitsparse", "scipy.sparse"}
_USAGE = """\
usage: python -m jitsparse [--report] SCRIPT [ARGUMENTS]
       python -m jitsparse [--report] -m MODULE [ARGUMENTS]

Run a program as python would, with SciPy's sparse arrays accelerated.

  --report  at the end, print to stderr what was served and how long it took"""


def main(arguments: list[str]) -> None:
    wants_report = arguments[:1] == ["--report"]
    match arguments[wants_report:]:
        case ["-h" | "--help", *_]:
            print(_USAGE)
        case ["-m", module, *rest]:
            sys.argv[:] = "-m", *rest
            _Acceleration(wants_report)
            spec = _find(module)
            sys.argv[0] = str(spec.origin)
            _run(spec)
        case [script, *rest] if not script.startswith("-"):
            sys.argv[:] = script, *rest
            _Acceleration(wants_report)
            _run_script(os.path.abspath(script))
        case _:
            _refuse(_USAGE)


class _Acceleration:
    """Starts once the program imports `scipy.sparse`."""

    def __init__(self, wants_report: bool) -> None:
        self._usage: object = None
        self._process, self._spec = os.getpid(), sys.modules["jitsparse"].__spec__
        if wants_report:
            atexit.register(self._report)
        if not _IS_COMMAND:  # Another program runs us, as a profiler does.
            self._imported("jitsparse")
            return
        for name in [name for name in sys.modules if name.partition(".")[0] == "jitsparse"]:
            del sys.modules[name]
        sys.meta_path.insert(0, ImportWatcher(_WATCHED, self._imported))
        sys.meta_path.append(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """The package may have been found in the current folder, which the script's replaces."""
        return self._spec if name == "jitsparse" else None

    def _imported(self, name: str) -> None:
        package = sys.modules.get("jitsparse")
        if package is None:
            importlib.import_module("jitsparse")  # That brings us here again.
        elif name == "jitsparse" and self._usage is None:
            self._usage = package.accelerate()

    def _report(self) -> None:
        has_started = vars(sys.modules["__main__"]) is not globals()
        if has_started and os.getpid() == self._process:
            print(self._usage or "jitsparse: the program never used scipy.sparse", file=sys.stderr)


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
