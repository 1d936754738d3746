"""A user's program. It must run on the wheel alone, and mypy must see these types."""

from typing import Any, assert_type

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

import jitsparse as js

m = scipy.sparse.csr_array(np.eye(2))
x = js.as_sparse(m)
assert_type(x, js.SparseTensor)
assert_type(js.reorder(m), "scipy.sparse.csr_array[np.float64]")
assert_type(js.concat([m, m]), "scipy.sparse.csr_array[np.float64]")
assert_type(js.add(m, m), "scipy.sparse.csr_array[np.float64]")
assert_type(js.split(m, 2), "list[scipy.sparse.csr_array[np.float64]]")
assert_type(js.transpose(x), js.SparseTensor)
assert_type(js.concat([x, x]), js.SparseTensor)
assert_type(js.add(x, x), js.SparseTensor)
assert_type(js.segment_sum(x.values, [0, 0]), NDArray[Any])
assert_type(js.evaluate(m, np.eye(2), 1)["recall@1"], float)

js.io.write_records("one.tfrecord", js.io.encode_examples({"label": [7]}))
assert next(js.io.read_batches("one.tfrecord"))["label"].tolist() == [7]
