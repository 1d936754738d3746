"""TFRecord files as a PyTorch data set."""

import sys as _sys

from .. import _pickles
from ._dataset import RecordDataset

__all__ = ["RecordDataset"]

_pickles.pickle_by_public_names(_sys.modules[__name__])
