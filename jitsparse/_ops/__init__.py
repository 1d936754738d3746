"""Public operations, a file for each family."""
