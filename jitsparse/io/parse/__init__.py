"""From blocks of serialized records to arrays and tensors."""
