"""Decoding a block into a column for each key, and checking every record against the plan."""

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.records.maps import find_entries, find_steps
from ..._kernels.records.strings import cut, join, shared_strings
from ..._kernels.records.values import ABSENT, UNSET, Values, mark_misfits, read_values
from ..._kernels.records.wire import FIRST, SECOND
from ..files.block import KIND_NAMES, WIRE_FAULTS, Block, Faults
from .arrow_arrays import arrow_strings, is_valid
from .column import Column, Piece
from .nesting import check_partitions
from .plan import KINDS, Group, MapPlan, Plan, Rule
from .specs import ARROW_TEXT, RaggedFeature, SparseFeature, large_string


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
    for name, spec in plan.specs.items():
        if isinstance(spec, RaggedFeature) and spec.partitions:
            check_partitions(spec.value_key or name, spec.partitions, columns, faults)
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
        garbled = None if garbled is None else garbled[pool]
    elif group.dtype in ARROW_TEXT:
        strings, pool = join(data, pool)
        if group.dtype is large_string and not is_valid(arrow_strings(strings, pool, group.dtype)):
            garbled = _as_objects(cut(data, read.values), str)[1]
    columns = {}
    for k, key in enumerate(group.keys):
        steps = firsts[k * n : k * n + n + 1]
        offsets = read.offsets[steps[0] : steps[-1] + 1]
        columns[key] = column = Column(pool, offsets, steps if in_steps else None, strings)
        if garbled is not None and (marks := garbled[offsets[0] : offsets[-1]]).any():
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
