"""Reshaping, choosing, joining and splitting entries."""
