"""``%load_ext jitsparse``, ``%unload_ext jitsparse`` and ``%%jitsparse``."""

import ast
import functools
from typing import Any

from .switch import accelerate
from .usage import Usage

_loaded: list[Usage] = []


def load_ipython_extension(shell: Any) -> None:
    _loaded.append(accelerate())
    shell.register_magic_function(functools.partial(_run_cell, shell), "cell", "jitsparse")
    print("jitsparse is accelerating SciPy. Start a cell with %%jitsparse to see what it serves.")


def unload_ipython_extension(shell: object) -> None:
    while _loaded:
        _loaded.pop().stop()


def _run_cell(shell: Any, line: str, cell: str) -> Any:
    """Not by `shell.run_cell`, which would keep an error from stopping the cells that follow."""
    source = shell.transform_cell(cell)
    tree, name = ast.parse(source), shell.compile.cache(source, raw_code=cell)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    with accelerate() as usage:
        shell.ex(compile(tree, name, "exec", dont_inherit=True))
        value = None
        if isinstance(last, ast.Expr):
            value = shell.ev(compile(ast.Expression(last.value), name, "eval", dont_inherit=True))
    shell.display_pub.publish(*shell.display_formatter.format(usage))
    return value
