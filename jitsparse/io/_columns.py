"""Decoding a block into a column for each key, and checking every record against the plan."""

from typing import NamedTuple

import numpy as np

from .._kernels.base.arrays import Array
from .._kernels.records.maps import find_entries, find_steps
from .._kernels.records.strings import shared_strings
from .._kernels.records.values import ABSENT, UNSET, Values, mark_misfits, read_values
from .._kernels.records.wire import FIRST, SECOND
from ._block import KIND_NAMES, WIRE_FAULTS, Block, Faults
from ._plan import KINDS, Group, MapPlan, Plan, Rule
from ._specs import SparseFeature

_STRING = 64  # Bytes for a short string's object and the pointer to it.


class Column(NamedTuple):
    """One key's lists, of which list i is ``pool[offsets[i] : offsets[i + 1]]``.

    A feature has one list for each record. In a feature list, `steps` holds each record's first.
    For text, the pool holds positions in `strings`.
    """

    pool: Array
    offsets: Array
    steps: Array | None
    strings: Array | None

    def values(self) -> Array:
        return self.pool[self.offsets[0] : self.offsets[-1]]

    def counts(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def rows(self, lo: int, hi: int) -> "Column":
        if self.steps is None:
            return Column(self.pool, self.offsets[lo : hi + 1], None, self.strings)
        first, last = self.steps[lo] - self.steps[0], self.steps[hi] - self.steps[0]
        offsets, steps = self.offsets[first : last + 1], self.steps[lo : hi + 1]
        return Column(self.pool, offsets, steps, self.strings)

    def records_of(self, marks: Array) -> Array:
        """The record of each marked value."""
        lists = self.offsets.searchsorted(marks.nonzero()[0] + self.offsets[0], "right") - 1
        if self.steps is None:
            return lists
        return self.steps.searchsorted(lists + self.steps[0], "right") - 1


class Piece(NamedTuple):
    """The columns of some consecutive records."""

    size: int
    features: dict[str, Column]
    sequences: dict[str, Column]

    @property
    def nbytes(self) -> int:
        """About how much memory the values take. The columns of one dtype share theirs."""
        columns = (*self.features.values(), *self.sequences.values())
        return sum(
            column.pool.nbytes + (0 if column.strings is None else _STRING * len(column.strings))
            for column in {id(column.pool): column for column in columns}.values()
        )

    def rows(self, lo: int, hi: int) -> "Piece":
        features, sequences = (
            {key: column.rows(lo, hi) for key, column in columns.items()}
            for columns in (self.features, self.sequences)
        )
        return Piece(hi - lo, features, sequences)


def decode(block: Block, plan: Plan) -> tuple[Piece, Faults]:
    """The columns of a block. They mean nothing if there are faults."""
    faults = Faults(block)
    message = "SequenceExample" if plan.sequences else "Example"
    features = _read_map(plan.features, FIRST, message, faults)
    sequences = _read_map(plan.sequences, SECOND, message, faults) if plan.sequences else {}
    for spec in plan.features.specs.values():
        if isinstance(spec, SparseFeature):
            _check_sparse(spec, features, plan.validate, faults)
    return Piece(len(block.starts), features, sequences), faults


def _read_map(plan: MapPlan, tag: int, message: str, faults: Faults) -> dict[str, Column]:
    block = faults.block
    entries = find_entries(block.data, block.starts, block.stops, tag, plan.keys)
    faults.check_messages(entries.faults, message)
    columns: dict[str, Column] = {}
    for group in plan.groups:
        spans = entries.spans[len(columns) : len(columns) + len(group.keys)]
        columns |= _read_group(plan, group, spans, tag == SECOND, faults)
    return columns


def _read_group(
    plan: MapPlan, group: Group, entries: Array, in_steps: bool, faults: Faults
) -> dict[str, Column]:
    data, n = faults.block.data, entries.shape[1]
    if in_steps:
        firsts, spans = find_steps(data, entries.ravel())
        for key, found in zip(group.keys, entries, strict=True):
            if not plan.rules[key].may_be_absent and not found.all():
                reason = "is not among the feature lists, and allow_missing is false"
                faults.report_all((found == 0).nonzero()[0], reason, key)
    else:
        firsts, spans = np.arange(entries.size + 1, dtype=np.int64), entries.ravel()
    read = read_values(data, spans, FIRST if in_steps else SECOND, KINDS[group.dtype])
    if misfit := mark_misfits(read, firsts, group.table, faults.bad):
        record, k, feature = misfit
        step = f"at step {feature - firsts[k * n + record]} " if in_steps else ""
        key = group.keys[k]
        faults.report(record, step + _explain(read, feature, plan.rules[key]), key)

    pool, strings, garbled = read.values, None, None
    if group.dtype in (bytes, str):
        distinct, pool = shared_strings(data, pool)
        strings, garbled = _as_objects(distinct, group.dtype)
    columns = {}
    for k, key in enumerate(group.keys):
        steps = firsts[k * n : k * n + n + 1]
        offsets = read.offsets[steps[0] : steps[-1] + 1]
        columns[key] = column = Column(pool, offsets, steps if in_steps else None, strings)
        if garbled is not None and (marks := garbled[column.values()]).any():
            faults.report_all(column.records_of(marks), "is not UTF-8; read it as bytes", key)
    return columns


def _explain(read: Values, feature: int, rule: Rule) -> str:
    kind = int(read.kinds[feature])
    if kind in WIRE_FAULTS:
        return WIRE_FAULTS[kind]
    if kind == ABSENT:
        return "is missing, and has no default_value"
    if kind == UNSET:
        return f"has no kind and no values, but its shape takes {rule.unit}"
    if kind != KINDS[rule.dtype]:
        return f"holds {KIND_NAMES[kind]} values, but is read as {rule.dtype.__name__}"
    count = read.offsets[feature + 1] - read.offsets[feature]
    takes = rule.unit if rule.exact else f"a multiple of {rule.unit}"
    return f"has {count} value{'s' * int(count != 1)}, but its shape takes {takes}"


def _as_objects(strings: tuple[bytes, ...], dtype: type) -> tuple[Array | None, Array | None]:
    """The strings in an object array, or else marks on those that are not UTF-8."""
    try:
        texts = map(bytes.decode, strings) if dtype is str else strings
        return np.fromiter(texts, object, len(strings)), None
    except UnicodeDecodeError:
        return None, np.array([text.decode(errors="ignore").encode() != text for text in strings])


def _check_sparse(
    spec: SparseFeature, columns: dict[str, Column], validate: bool, faults: Faults
) -> None:
    wanted = columns[spec.value_key].counts()
    for key, size in zip(spec.index_key, spec.size, strict=True):
        counts, indices = columns[key].counts(), columns[key].values()
        if len(records := (counts != wanted).nonzero()[0]):
            r = records[0]
            reason = f"has {counts[r]} indices for the {wanted[r]} values of {spec.value_key!r}"
            faults.report_all(records, reason, key)
        if validate and (outside := indices.view(np.uint64) >= size).any():
            reason = f"holds the index {indices[outside.argmax()]}, out of bounds for size {size}"
            faults.report_all(columns[key].records_of(outside), reason, key)
