"""Reports and comparisons, and how they print."""
