"""What serves the functions of SciPy and scikit-learn. Each file is imported on its first call."""
