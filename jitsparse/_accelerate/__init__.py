"""Putting the kernels behind the public methods of SciPy's own sparse classes."""
