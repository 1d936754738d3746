"""Run a script or a module with `jitsparse.accelerate` on."""

import os
import runpy
import sys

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
            sys.argv[:] = module, *rest
            accelerate()
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.exists(script):
                _refuse(f"jitsparse: can't open file {script!r}: no such file")
            sys.argv[:] = arguments
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            accelerate()
            runpy.run_path(script, run_name="__main__")
        case _:
            _refuse(_USAGE)


def _refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
