"""Numba's types for sparse matrices, and their way into and out of compiled code."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_cast,
    lower_setattr_generic,
    make_attribute_wrapper,
    models,
    register_model,
    unbox,
)

from .._formats.scipy_write import OWN_CLASSES, new_compressed, new_coo
from .._kernels.base.coo import Coo
from .._tensor.tensor import SparseTensor
from ._internals import SAFE_CONVERSION, dtype_of, keep_typeof, reduce_type, refuse, stamp, version

CLASSES = {cls.__name__: cls for cls in (*OWN_CLASSES, SparseTensor)}


class SparseType(types.Type):  # type: ignore[misc]
    """A class, a number of axes, and the types of its data and its index arrays."""

    mutable = True
    members: dict[str, Any]
    """The attributes that compiled code holds, and their types."""

    def __init__(self, cls: type, ndim: int, *arrays: Any) -> None:
        self.cls, self.ndim, self.arrays = cls, ndim, arrays
        self.dtype: np.dtype[Any] = dtype_of(arrays[0].dtype)
        self.is_tensor, self.is_matrix = cls is SparseTensor, cls.__name__.endswith("matrix")
        self.format = "coo" if self.is_tensor else cls.__name__[:3]
        is_wide = any(dtype_of(array.dtype).char not in "bBhHi" for array in arrays[1:])
        self.index_dtype = np.dtype(np.int64 if is_wide else np.int32)
        super().__init__(f"{cls.__name__}({', '.join([f'{ndim}d', *map(_describe, arrays)])})")

    def class_for(self, format: str) -> type:
        """SciPy's class of this kind, matrix or array, in some format."""
        return CLASSES[f"{format}_{'matrix' if self.is_matrix else 'array'}"]

    def unify(self, context: Any, other: Any) -> Any:
        """One variable may hold matrices that differ only in being read-only or strided."""
        if type(other) is type(self) and (other.cls, other.ndim) == (self.cls, self.ndim):
            arrays = list(map(context.unify_pairs, self.arrays, other.arrays))
            return None if None in arrays else type(self)(self.cls, self.ndim, *arrays)
        return None

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return SAFE_CONVERSION if self.unify(context, other) == other else None

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_type(self.name)


class CompressedType(SparseType):
    def __init__(self, cls: type, ndim: int, data: Any, indices: Any, indptr: Any) -> None:
        super().__init__(cls, ndim, data, indices, indptr)
        shape = types.UniTuple(types.int64, ndim)
        self.members = {"data": data, "indices": indices, "indptr": indptr, "shape": shape}


class CooType(SparseType):
    def __init__(self, cls: type, ndim: int, data: Any, axis: Any) -> None:
        if cls is SparseTensor:
            data, axis = data.copy(readonly=True), axis.copy(readonly=True)
        super().__init__(cls, ndim, data, axis)
        coords, shape = types.UniTuple(axis, ndim), types.UniTuple(types.int64, ndim)
        self.members = {"data": data, "coords": coords, "shape": shape}


def _new_type(cls: type, ndim: int, *arrays: Any) -> SparseType:
    return (CompressedType if len(arrays) == 3 else CooType)(cls, ndim, *arrays)


def _describe(array: Any) -> str:
    return (
        "read-only " * (not array.mutable) + "strided " * (array.layout != "C") + str(array.dtype)
    )


def _restore_type(saved: str) -> Any:
    """From a version and a type's name. Another version's type matches nothing."""
    made_by, _, name = saved.partition(" ")
    if made_by != version():
        return types.Opaque(saved)
    cls, _, rest = name.removesuffix(")").partition("(")
    ndim, *described = rest.split(", ")
    arrays = [
        types.Array(getattr(types, x.split()[-1]), 1, "CA"["strided" in x], "read-only" in x)
        for x in described
    ]
    return _new_type(CLASSES[cls], int(ndim[:-1]), *arrays)


def _vector_type(name: str, kinds: str, *arrays: Any) -> Any:
    """The one type of some arrays. Numba shows a ValueError beside the argument at fault."""
    for array in arrays:
        if not isinstance(array, np.ndarray) or array.ndim != 1 or array.dtype != arrays[0].dtype:
            raise ValueError(f"{name} must be NumPy vectors of one dtype")
        if array.dtype.kind not in kinds or array.dtype.char in "egG" or not array.dtype.isnative:
            raise ValueError(f"{name} of dtype {array.dtype} are not supported in compiled code")
    layout = "C" if all(array.flags.c_contiguous for array in arrays) else "A"
    is_read_only = not all(array.flags.writeable for array in arrays)
    return types.Array(typeof(np.empty(0, arrays[0].dtype)).dtype, 1, layout, is_read_only)


def _find_type(m: Any) -> SparseType:
    cls = next(cls for cls in CLASSES.values() if isinstance(m, cls))
    data = _vector_type("the values", "biufc", m.values if cls is SparseTensor else m.data)
    if cls is SparseTensor or m.format == "coo":
        return CooType(cls, m.ndim, data, _vector_type("the coords", "iu", *m.coords))
    indices = _vector_type("the indices", "iu", m.indices)
    return CompressedType(cls, m.ndim, data, indices, _vector_type("indptr", "iu", m.indptr))


_known: dict[tuple[Any, ...], SparseType] = {}


def _typeof(m: Any, context: Any) -> SparseType:
    """Each call of a user's function comes here, so what decides the type is only looked up."""
    try:
        if isinstance(m, SparseTensor):  # Its arrays are contiguous and read-only.
            key: tuple[Any, ...] = m.ndim, m.dtype, m.coords[0].dtype
        else:
            key = type(m), len(m.shape)
            for x in (m.data, *m.coords) if m._format == "coo" else (m.data, m.indices, m.indptr):
                key += x.dtype, x.ndim, x.flags.num
    except AttributeError:  # One is no array, and this says which.
        return _find_type(m)
    return _known.get(key) or _known.setdefault(key, _find_type(m))


keep_typeof(frozenset(CLASSES.values()), _typeof)


@register_model(CompressedType)
@register_model(CooType)
class _Model(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: SparseType) -> None:
        super().__init__(manager, kind, list(kind.members.items()))


for _kind, _names in {CompressedType: ("indices", "indptr"), CooType: ("coords",)}.items():
    for _name in "data", "shape", *_names:
        make_attribute_wrapper(_kind, _name, _name)


@lower_setattr_generic(SparseType)  # type: ignore[untyped-decorator]
def _assign(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    refuse(f"assigning to {name}", "write into the array, as in A.data[:] *= 2")


@lower_cast(SparseType, SparseType)  # type: ignore[untyped-decorator]
def _cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value  # Read-only and strided arrays are held as all others are.


def _unbox(kind: SparseType, source: Any, c: Any) -> Any:
    """The members hold references to the user's arrays, so those outlive the matrix if need be."""
    stamp(c.context.environment)
    native = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    failed = cgutils.alloca_once_value(c.builder, cgutils.true_bit)
    with contextlib.ExitStack() as rest:
        for name, member in kind.members.items():
            attribute = "values" if kind.is_tensor and name == "data" else name
            found = c.pyapi.object_getattr_string(source, attribute)
            rest.enter_context(c.builder.if_then(cgutils.is_not_null(c.builder, found), True))
            unboxed = c.unbox(member, found)
            c.pyapi.decref(found)
            rest.enter_context(c.builder.if_then(c.builder.not_(unboxed.is_error), True))
            setattr(native, name, unboxed.value)
        c.builder.store(cgutils.false_bit, failed)
    return NativeValue(native._getvalue(), is_error=c.builder.load(failed))


def _assemble(cls: type, members: tuple[Any, ...]) -> Any:
    if len(members) == 4:
        data, indices, indptr, shape = members
        return new_compressed(cls, shape, indptr, indices, data)
    data, coords, shape = members
    if cls is SparseTensor:
        return SparseTensor.__from_coo__(Coo(coords, data, shape, in_bounds=False))
    return new_coo(cls, shape, coords, data)


def _box(kind: SparseType, value: Any, c: Any) -> Any:
    native = cgutils.create_struct_proxy(kind)(c.context, c.builder, value=value)
    held = types.Tuple(list(kind.members.values()))
    members = c.context.make_tuple(c.builder, held, [getattr(native, x) for x in kind.members])
    boxed = c.box(held, members)
    assemble = c.pyapi.unserialize(c.pyapi.serialize_object(functools.partial(_assemble, kind.cls)))
    result = c.pyapi.call_function_objargs(assemble, (boxed,))
    c.pyapi.decref(assemble)
    c.pyapi.decref(boxed)
    return result


for _kind in CompressedType, CooType:
    unbox(_kind)(_unbox)
    box(_kind)(_box)


def _build(cls: type, members: Any) -> tuple[SparseType, Callable[..., Any]]:
    data, *indices, shape = members
    arrays = [x.dtype if isinstance(x, types.UniTuple) else x for x in indices]
    kind = _new_type(cls, len(shape), data, *arrays)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        native = cgutils.create_struct_proxy(kind)(context, builder)
        given = zip(members, cgutils.unpack_tuple(builder, args[-1]), strict=True)
        for (name, member), (source, value) in zip(kind.members.items(), given, strict=True):
            setattr(native, name, context.cast(builder, value, source, member))
        context.nrt.incref(builder, kind, native._getvalue())
        return native._getvalue()

    return kind, build


@intrinsic  # type: ignore[untyped-decorator]
def like(typing: Any, m: Any, members: Any) -> Any:
    """A matrix of the class of `m`, from ``(data, indices, indptr, shape)`` with no check.

    For COO, from ``(data, coords, shape)``.
    """
    kind, build = _build(m.cls, members)
    return kind(m, members), build


@functools.cache
def maker(cls: type) -> Callable[..., Any]:
    """As `like`, for a given class."""

    def make(typing: Any, members: Any) -> Any:
        kind, build = _build(cls, members)
        return kind(members), build

    make.__name__ = cls.__name__
    return intrinsic(make)
