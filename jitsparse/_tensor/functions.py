"""The operations whose result may be sparse, in their public form. The others need no adapter."""

from .._formats import order
from .._ops import strings
from .._ops.algebra import arithmetic, statistics
from .._ops.algebra import einsum as notation
from .._ops.algebra import matmul as products
from .._ops.algebra import reduce as reductions
from .._ops.segmented import reductions as segments
from .._ops.serialization import serialize
from .._ops.structure import axes, ids, indexing, join
from .._ops.structure import split as splitting
from .._ops.tensors import dense, dicts, frames, ragged
from .adapter import adapt
from .signatures import Adds, joins, keeps_class, makes_tensor, over_segments, splits, varies

from_dense = makes_tensor(dense.from_dense)
from_ragged = makes_tensor(ragged.from_ragged)
from_frames = varies(frames.from_frames)
from_dicts = varies(dicts.from_dicts)
reorder = keeps_class(order.reorder)
coalesce = keeps_class(order.coalesce)

reshape = keeps_class(axes.reshape)
transpose = keeps_class(axes.transpose)
expand_dims = keeps_class(axes.expand_dims)
resize = keeps_class(axes.resize)
retain = keeps_class(indexing.retain)
concat = joins(join.concat)
stack = joins(join.stack)
split = splits(splitting.split)
unstack = splits(splitting.unstack)
fill_empty_rows = varies(ids.fill_empty_rows)
merge = varies(ids.merge)

add: Adds = adapt(arithmetic.add)
multiply = varies(arithmetic.multiply)
maximum = varies(arithmetic.maximum)
minimum = varies(arithmetic.minimum)
matmul = adapt(products.matmul, sort=False)
einsum = varies(notation.einsum)
reduce = varies(reductions.reduce)
softmax = keeps_class(reductions.softmax)
normalize = keeps_class(statistics.normalize)

segment_reduce = over_segments(segments.segment_reduce)
segment_sum = over_segments(segments.segment_sum)
segment_mean = over_segments(segments.segment_mean)
segment_max = over_segments(segments.segment_max)
segment_min = over_segments(segments.segment_min)
segment_prod = over_segments(segments.segment_prod)

string_split = makes_tensor(strings.string_split)
hash_bucket = varies(strings.hash_bucket)
deserialize = makes_tensor(serialize.deserialize)
deserialize_many = makes_tensor(serialize.deserialize_many)
