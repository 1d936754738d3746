"""CSR and CSC matrices in every state that users hold them in."""

import numpy as np
import scipy.sparse
from hypothesis import strategies as st

CLASSES = [
    getattr(scipy.sparse, f"{f}_{kind}") for f in ("csr", "csc") for kind in ("array", "matrix")
]
SIDES = (0, 1, 2, 3, 5, 9)
NUMBERS = (np.float32, np.float64, np.int64)
NARROW_AND_COMPLEX = (bool, np.int8, np.uint16, np.complex64, np.complex128)


def assemble(cls, shape, indptr, indices, data):
    """Unlike the constructor, this neither checks nor converts the arrays."""
    m = cls(shape, dtype=data.dtype)
    m.indptr, m.indices, m.data = indptr, indices, data
    return m


def random_values(random, n, dtype):
    """Small whole numbers with zeros among them, whose sums are exact in any order."""
    values = random.integers(-3, 4, n)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.integers(-1, 2, n)
    return (abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def random_matrix(
    shape, n, dtype=np.float32, cls=scipy.sparse.csr_array, order="shuffled", seed=0, skew=1
):
    """Rows that are "shuffled", or "sorted" with their repeats, or "canonical"."""
    random, by_column = np.random.default_rng(seed), "csc" in cls.__name__
    majors, minors = shape[::-1] if by_column else shape
    n = n if majors and minors else 0
    rows = np.sort((random.random(n) ** skew * majors).astype(np.int64))
    cells = rows * minors + random.integers(max(minors, 1), size=n)
    cells = {"shuffled": np.array, "sorted": np.sort, "canonical": np.unique}[order](cells)
    rows, columns = np.divmod(cells, max(minors, 1))
    indptr = np.int32(np.searchsorted(rows, np.arange(majors + 1)))
    return assemble(cls, shape, indptr, np.int32(columns), random_values(random, len(cells), dtype))


@st.composite
def matrices(draw, shape=None, dtypes=NUMBERS, classes=CLASSES):
    """Unsorted or not, with repeats, stored zeros, any index types and spare room at the end."""
    shape = shape or (draw(st.sampled_from(SIDES)), draw(st.sampled_from(SIDES)))
    cls, order = map(draw, map(st.sampled_from, (classes, ("shuffled", "sorted", "canonical"))))
    n, seed = draw(st.sampled_from([0, 1, 4, 15, 90])), draw(st.integers(0, 999))
    m = random_matrix(shape, n, draw(st.sampled_from(dtypes)), cls, order, seed)
    index_types = [(np.int32, np.int32)] * 2 + [(np.int64, np.int64), (np.int64, np.int32)]
    pointers, indices = draw(st.sampled_from([*index_types, (np.int32, np.int64)]))
    spare = [-7] * draw(st.sampled_from([0, 0, 3]))
    data = np.concatenate([m.data, np.ones(len(spare), m.dtype)])
    columns = np.array([*m.indices, *spare], indices)
    return assemble(cls, shape, m.indptr.astype(pointers), columns, data)


def entries(m):
    """Rows, columns and values in storage order, read without SciPy's help."""
    n = m.indptr[-1]
    majors = np.repeat(np.arange(len(m.indptr) - 1), np.diff(m.indptr))
    coords = (majors, m.indices[:n]) if m.format == "csr" else (m.indices[:n], majors)
    return *coords, m.data[:n]


def dense(m):
    rows, columns, values = entries(m)
    np.add.at(out := np.zeros(m.shape, m.dtype), (rows, columns), values)
    return out


def stored(m):
    """Which cells have an entry."""
    out = np.zeros(m.shape, bool)
    out[entries(m)[:2]] = True
    return out


def assert_sound(m):
    """A result is well formed, is the caller's to edit, and its flags are true."""
    m.check_format(full_check=True)
    assert all(a.flags.writeable for a in (m.indptr, m.indices, m.data))
    fresh = type(m)((m.data, m.indices, m.indptr), m.shape)
    assert m.has_sorted_indices == fresh.has_sorted_indices
    assert m.has_canonical_format == fresh.has_canonical_format


def assert_matrix(m, expected, cls=None):
    assert_sound(m)
    assert cls in (None, type(m))
    np.testing.assert_array_equal(dense(m), expected, strict=True)
