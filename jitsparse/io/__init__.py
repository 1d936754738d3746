"""TFRecord files of Examples and SequenceExamples, without TensorFlow, and TREC's text files."""

from .. import _pickles, _signatures
from ._batches import read_batches
from ._trec import read_trec
from .files.errors import RecordError
from .files.random_access import RecordFile
from .files.records import read_records
from .parse.examples import (
    parse_example,
    parse_sequence_example,
    parse_single_example,
    parse_single_sequence_example,
)
from .parse.infer import infer_features
from .parse.ragged import Ragged
from .parse.specs import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from .parse.to_arrow import to_arrow
from .write.encode import encode_examples
from .write.records import write_records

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

_pickles.publish(globals(), __name__)
_signatures.shorten(globals())
