"""Reductions and distributions over segments of rows."""
