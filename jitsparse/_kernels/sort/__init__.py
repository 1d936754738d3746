"""Stable sorts of entries. Each function here picks its passes by the size of the input."""

from .entries import group_by_id, positions, sort_entries, sort_flat

__all__ = ["group_by_id", "positions", "sort_entries", "sort_flat"]
