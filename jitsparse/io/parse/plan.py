"""From specs to the keys that are read, and what each may hold."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.records.values import ABSENT, BYTES, FLOATS, INTEGERS, UNSET
from .partitions import Stored
from .specs import (
    ARROW_TEXT,
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    Spec,
    VarLenFeature,
    as_specs,
)

KINDS: dict[type, int] = {np.int64: INTEGERS, np.float32: FLOATS, bytes: BYTES, str: BYTES}
KINDS |= dict.fromkeys(ARROW_TEXT, BYTES)

_CELLS = 1 << 16  # Records times keys in a block, which bounds its memory when records are tiny.


class Rule(NamedTuple):
    """What one key may hold: `unit` values, exactly or any number of times, or maybe nothing."""

    dtype: type
    unit: int = 1
    exact: bool = False
    may_be_absent: bool = True
    may_be_unset: bool = True

    def row(self) -> tuple[int, int, int]:
        allowed = 1 << KINDS[self.dtype] | self.may_be_absent << ABSENT | self.may_be_unset << UNSET
        return allowed, self.unit, self.exact


class Group(NamedTuple):
    """The keys of one dtype, which are read in one pass."""

    dtype: type
    keys: list[str]
    table: Array


class MapPlan:
    """The specs for one map of a record: its features, or its feature lists."""

    def __init__(self, specs: dict[str, Spec], rules: dict[str, Rule]) -> None:
        self.specs, self.rules = specs, rules
        self.groups = [
            Group(dtype, keys, np.array([rules[key].row() for key in keys], np.int64))
            for dtype in KINDS
            if (keys := [key for key, rule in rules.items() if rule.dtype is dtype])
        ]
        self.keys = tuple(key_bytes(key) for group in self.groups for key in group.keys)


class Plan(NamedTuple):
    features: MapPlan
    sequences: MapPlan | None  # None for Examples.
    validate: bool

    def records_per_block(self) -> int:
        return records_holding(
            len(self.features.keys) + len((self.sequences or self.features).keys)
        )


def records_holding(keys: int) -> int:
    return max(_CELLS // max(keys, 4), 1)


def key_bytes(key: str) -> bytes:
    return key.encode("utf-8", "surrogateescape")


def example_plan(features: Any, validate: bool = True) -> Plan:
    specs = as_specs(features, "features")
    if not specs:
        raise ValueError("features is empty: it must name at least one feature")
    return Plan(_features_plan(specs, in_context=False), None, validate)


def sequence_plan(context_features: Any, sequence_features: Any, context_name: str) -> Plan:
    context, lists = (
        as_specs({} if given is None else given, name)
        for given, name in (
            (context_features, context_name),
            (sequence_features, "sequence_features"),
        )
    )
    if not context and not lists:
        raise ValueError(f"{context_name} and sequence_features are both empty: name a feature")
    rules = {
        key: _step_rule(key, spec)
        for key, spec in lists.items()
        if not isinstance(spec, RaggedFeature)
    }
    return Plan(_features_plan(context, in_context=True), _map_plan(lists, rules), True)


def _features_plan(specs: dict[str, Spec], in_context: bool) -> MapPlan:
    rules = {
        key: _feature_rule(key, spec, in_context)
        for key, spec in specs.items()
        if not isinstance(spec, SparseFeature | RaggedFeature)
    }
    return _map_plan(specs, rules)


def _map_plan(specs: dict[str, Spec], rules: dict[str, Rule]) -> MapPlan:
    """Add the keys of the specs that are put together from several."""
    for name, spec in specs.items():
        for key, dtype in _parts_of(name, spec):
            if (other := rules.setdefault(key, Rule(dtype)).dtype) is not dtype:
                raise ValueError(
                    f"the {type(spec).__name__} {name!r} reads {key!r} as {dtype.__name__}, "
                    f"but it is also read as {other.__name__}"
                )
    return MapPlan(specs, rules)


def _parts_of(name: str, spec: Spec) -> list[tuple[str, type]]:
    if isinstance(spec, SparseFeature):
        return [*((key, np.int64) for key in spec.index_key), (spec.value_key, spec.dtype)]
    if isinstance(spec, RaggedFeature):
        keys = [partition.key for partition in spec.partitions if isinstance(partition, Stored)]
        return [*((key, np.int64) for key in keys), (spec.value_key or name, spec.dtype)]
    return []


def _feature_rule(key: str, spec: Spec, in_context: bool) -> Rule:
    if isinstance(spec, FixedLenFeature):
        optional = spec.default_value is not None
        return Rule(spec.dtype, math.prod(spec.shape), True, optional, optional and not in_context)
    if isinstance(spec, FixedLenSequenceFeature):
        if not spec.allow_missing:
            raise ValueError(
                f"the FixedLenSequenceFeature {key!r} needs allow_missing=True, "
                "unless it is a feature list and belongs in sequence_features"
            )
        return Rule(spec.dtype, math.prod(spec.shape))
    return Rule(spec.dtype)


def _step_rule(key: str, spec: Spec) -> Rule:
    if isinstance(spec, VarLenFeature):
        return Rule(spec.dtype)
    if not isinstance(spec, FixedLenSequenceFeature):
        raise TypeError(
            f"sequence_features[{key!r}] must be a FixedLenSequenceFeature or a VarLenFeature, "
            f"or a RaggedFeature; got {spec!r:.80}"
        )
    if spec.default_value is not None:
        raise ValueError(
            f"sequence_features[{key!r}] cannot have a default_value: "
            "feature lists are padded with zeros and come with their lengths"
        )
    return Rule(spec.dtype, math.prod(spec.shape), True, spec.allow_missing, False)
