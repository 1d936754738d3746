"""Numba's compiler, less the steps that our functions do not need.

Numba optimizes every function and makes machine code of it, even one that is only ever linked into
others, where both are done again. Helpers and routines stop before those two steps.
"""

from types import CodeType
from typing import Any

from .internals import private

_COMPILER = private("compiler", "Compiler")
_LIBRARY = private("codegen", "JITCodeLibrary")
_IS_KNOWN = _COMPILER and all(
    hasattr(_LIBRARY, step) for step in ("_optimize_final_module", "_finalize_final_module")
)
_IDLE_PASSES = {
    "with_lifting",  # Kernels have no `with` blocks,
    "nopython_rewrites",  # nor array expressions,
    "annotate_types",  # and nobody reads their annotated source.
}


class _Kernel(_COMPILER or object):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        has_closures = any(isinstance(x, CodeType) for x in self.state.func_id.code.co_consts)
        idle = _IDLE_PASSES if has_closures else {*_IDLE_PASSES, "inline_closure_likes"}
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in idle]
        pipeline.finalize()
        return [pipeline]


class _Unbuilt(_LIBRARY or object):  # type: ignore[misc]
    """LLVM's code for a function, fit only to be linked into another's."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Linked(_Kernel):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = library = _Unbuilt(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # Callers find a function by its entry point. Any built-in method of its own will do as one.
        context.insert_user_function(library.__sizeof__, compiled.fndesc, [library])
        return compiled._replace(entry_point=library.__sizeof__)


CALLED = {"pipeline_class": _Kernel} if _IS_KNOWN else {}
"""The options of a function that Python calls."""
LINKED = {"pipeline_class": _Linked} if _IS_KNOWN else {}
"""Those of one that only compiled code calls."""
