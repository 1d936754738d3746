"""How functions are taught to Numba, and all that this takes of its undocumented parts."""

import dis
import errno
import functools
import hashlib
import inspect
import operator
import pkgutil
from collections.abc import Callable, Collection, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, NoReturn, TypeVar

import scipy
from numba import types
from numba.core.compiler import Compiler
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_getattr,
    overload,
    overload_attribute,
    overload_method,
    typeof_impl,
)
from numba.np.numpy_support import as_dtype

from .._kernels.base.arrays import MEMORY
from .._runtime.compiling import without_collecting
from .._runtime.jit import named_for_closure
from .._runtime.pipeline import LINKED

Function = TypeVar("Function", bound=Callable[..., Any])
Chooser = Callable[..., Any]
"""Given Numba's types of the arguments, it returns the function to compile for them, or None."""

SAFE_CONVERSION = Conversion.safe
dtype_of: Callable[[Any], Any] = as_dtype
_HOME = "jitsparse.numba"


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=operator.attrgetter("name")):
        if entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)
        elif entry.name.endswith((".py", ".pyc")):
            yield entry.read_bytes()


@functools.cache
def version() -> str:
    """A hash of all that a user's function takes in from us when it compiles."""
    digest = hashlib.sha256(f"{scipy.__version__} {MEMORY >> 30}".encode())
    for folder in "_runtime", "_kernels", "_formats", "numba":
        for source in _sources(files("jitsparse") / folder):
            digest.update(source)
    return digest.hexdigest()[:32]


class _Call:
    """Pickles as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _check_version(saved: str) -> None:
    """Numba takes this error for a file of its cache that is gone, and compiles again."""
    if saved != version():
        raise FileNotFoundError(errno.ENOENT, "compiled with another version of jitsparse")


def stamp(environment: Any) -> None:
    """Numba's cache sees no change outside a user's file. But it pickles these constants."""
    check = _Call(pkgutil.resolve_name, f"{_HOME}:_check_version")
    environment.consts.append(_Call(operator.call, check, version()))


def reduce_type(name: str) -> tuple[Any, ...]:
    """Pickle a type so that it loads even without jitsparse, as one that matches nothing.

    It lands in the cache of any library whose function is given a SciPy matrix.
    """
    home = _Call(dict.get, _Call(pkgutil.resolve_name, "sys:modules"), _HOME)
    restore = _Call(getattr, home, "_restore_type", types.Opaque)
    return operator.call, (restore, f"{version()} {name}")


class _Stamped(LINKED.get("pipeline_class", Compiler)):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        with without_collecting():
            compiled = super().compile_extra(function)
        stamp(compiled.environment)
        if LINKED and any(x.opname == "RAISE_VARARGS" for x in dis.get_instructions(function)):
            _publish_environment(compiled)
        return compiled


def _publish_environment(compiled: Any) -> None:
    """Numba needs it to raise with numbers, but sets it only for a function with machine code."""
    context, name = compiled.target_context, compiled.fndesc.env_name
    library = context.codegen().create_library(name)
    module = library.create_ir_module(name)
    context.declare_env_global(module, name)
    library.add_ir_module(module)
    library.finalize()
    context.codegen().set_env(name, compiled.environment)


# A callee would inherit the first three from the user's function, and hand them on to the kernels.
_OPTIONS = {
    "fastmath": False,
    "error_model": "numpy",
    "forceinline": False,
    "pipeline_class": _Stamped,
}


def refuse(what: str, advice: str = "") -> NoReturn:
    """Numba would bury an error of its own kind in a list of all that it has tried."""
    raise TypeError(f"{what} is not supported in compiled code{advice and '; '}{advice}")


def _named(function: Function) -> Function:
    """Variants need names of their own, or two of them in users' caches would share a symbol."""
    if function.__name__ == function.__code__.co_name:
        named_for_closure(function)
    return function


def _teacher(teach: Callable[..., Any], *target: Any, **options: Any) -> Callable[[Chooser], Any]:
    def register(choose: Chooser) -> Chooser:
        def named(*args: Any, **kwargs: Any) -> Any:
            return (chosen := choose(*args, **kwargs)) and _named(chosen)

        # Not `wraps`: Numba looks up the source when a call fails, and a partial has none.
        named.__signature__ = inspect.signature(choose)  # type: ignore[attr-defined]
        settings = _OPTIONS | {"forceinline": options.pop("inline", False)}
        teach(*target, jit_options=settings, strict=False, **options)(named)
        return named

    return register


def compiled_as(function: Any, **options: bool) -> Callable[[Chooser], Chooser]:
    """Decorate the chooser for a function or an operator."""
    return _teacher(overload, function, **options)


def method(kind: Any, name: str, **options: bool) -> Callable[[Chooser], Chooser]:
    teach = _teacher(overload_method, kind, name, **options)
    return lambda choose: _refuse_other_arguments(teach(choose), choose, name, 1)


def attribute(kind: Any, name: str) -> Callable[[Chooser], Chooser]:
    return _teacher(overload_attribute, kind, name, inline=True)


def public(function: Any, **options: bool) -> Callable[[Chooser], Chooser]:
    """As `compiled_as`, for a function that has more parameters in Python."""
    teach = compiled_as(function, **options)
    return lambda choose: _refuse_other_arguments(function, teach(choose), function.__name__, 0)


def static_method(cls: type) -> Callable[[Chooser], Chooser]:
    """For a class that was taught as a function. The method has the chooser's name."""

    def register(choose: Chooser) -> Chooser:
        class Template(AttributeTemplate):  # type: ignore[misc]
            key = types.Function

            def generic_resolve(self, kind: Any, name: str) -> Any:
                is_wanted = kind.typing_key is cls and name == choose.__name__
                return self.context.resolve_value_type(choose) if is_wanted else None

        infer_getattr(Template)
        lower_getattr(types.Function, choose.__name__)(
            lambda context, *_: context.get_dummy_value()
        )
        return public(choose)(choose)

    return register


def _refuse_other_arguments(function: Any, choose: Chooser, name: str, first: int) -> Chooser:
    """Add a chooser that never chooses. The user passes the parameters from the `first` on."""
    signature = inspect.signature(choose)

    @overload(function, strict=False)  # type: ignore[untyped-decorator]
    def check(*args: Any, **kwargs: Any) -> None:
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            names = ", ".join(list(signature.parameters)[first:]) or "no arguments"
            refuse(f"this call of {name}", f"it takes {names}, but {error}")

    return choose


def by_type(choose: Chooser) -> Callable[..., Any]:
    """Make a chooser a function that compiled code can call."""
    compiled_as(choose)(choose)
    return choose


def driver(function: Function) -> Function:
    """Let compiled code call a function. Unlike a kernel, it may allocate."""
    compiled_as(_named(function))(lambda *args, **kwargs: function)
    return function


def keep_typeof(classes: Collection[type], typeof: Callable[[Any, Any], Any]) -> None:
    """Type these classes our way, even if another package registers them later.

    The last to register would win. fast-array-utils does so on import, and its functions need
    nothing that our types lack.
    """
    register = typeof_impl.register
    for cls in classes:
        register(cls, typeof)

    def register_others(cls: Any, func: Any = None) -> Any:
        if cls in classes:
            return func or (lambda func: func)
        return register(cls, func)

    typeof_impl.register = register_others


def emit_call(context: Any, builder: Any, function: Any, *arguments: tuple[Any, Any]) -> Any:
    """Call a function that was taught. Each argument, and the result, is a type and a value."""
    typing, (kinds, values) = context.typing_context, zip(*arguments, strict=True)
    callee = typing.resolve_value_type(function)
    signature = typing.resolve_function_type(callee, kinds, {})
    return signature.return_type, context.get_function(callee, signature)(builder, values)
