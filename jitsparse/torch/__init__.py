"""TFRecord files as a PyTorch data set."""

from .. import _pickles, _signatures
from ._dataset import RecordDataset

__all__ = ["RecordDataset"]

_pickles.publish(globals(), __name__)
_signatures.shorten(globals())
