"""`SparseTensor`, the public container around a `Coo` record."""
