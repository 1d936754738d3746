"""What serves the methods of SciPy's sparse classes."""
