"""Hypothesis strategies for small inputs."""

import numpy as np
from hypothesis import strategies as st

import jitsparse as js


@st.composite
def tensors(draw, ranks=(1, 2, 3), sides=(1, 2, 3, 5), dtypes=(np.int64, np.float32), unique=False):
    """Shuffled entries with small whole values, whose sums are exact in any order."""
    rank = draw(st.sampled_from(ranks))
    shape = [draw(st.sampled_from(sides)) for _ in range(rank)]
    index = st.tuples(*(st.integers(0, side - 1) for side in shape))
    indices = draw(st.lists(index, max_size=40, unique=unique))
    values = draw(st.lists(st.integers(-9, 9), min_size=len(indices), max_size=len(indices)))
    return js.SparseTensor(indices, np.array(values, draw(st.sampled_from(dtypes))), shape)


@st.composite
def tensors_of_shape(draw, shape, dtype):
    """As `tensors`, with repeats and stored zeros. A side may be 0."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    n = draw(st.sampled_from([0, 1, 4, 12, 30])) if all(shape) else 0
    coords = [random.integers(max(side, 1), size=n, dtype=np.int32) for side in shape]
    return js.SparseTensor.from_coords(coords, random.integers(-3, 4, n).astype(dtype), shape)
