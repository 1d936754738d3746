"""`SparseTensor`, which holds a `Coo`, and the adapter that answers in the caller's class."""
