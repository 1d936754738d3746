"""The operations, in the groups of the docs.

Each takes its arguments as users give them, and returns a sparse result as a `Coo` or a
`Compressed`. `_tensor/functions.py` puts that in the caller's class.
"""
