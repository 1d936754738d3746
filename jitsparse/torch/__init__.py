"""TFRecord files as a PyTorch data set."""

from .. import _pickles
from ._dataset import RecordDataset

__all__ = ["RecordDataset"]

_pickles.publish(globals(), __name__)
