"""TFRecord files of Examples and SequenceExamples, without TensorFlow, and TREC's text files."""

from ._batches import read_batches
from ._encode import encode_examples
from ._errors import RecordError
from ._file import RecordFile
from ._infer import infer_features
from ._parse import (
    parse_example,
    parse_sequence_example,
    parse_single_example,
    parse_single_sequence_example,
)
from ._ragged import Ragged
from ._records import read_records
from ._specs import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from ._to_arrow import to_arrow
from ._trec import read_trec
from ._write import write_records

__all__ = [
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "Ragged",
    "RaggedFeature",
    "RecordError",
    "RecordFile",
    "SparseFeature",
    "VarLenFeature",
    "encode_examples",
    "infer_features",
    "parse_example",
    "parse_sequence_example",
    "parse_single_example",
    "parse_single_sequence_example",
    "read_batches",
    "read_records",
    "read_trec",
    "to_arrow",
    "write_records",
]
