"""Whole programs that never import jitsparse, run with and without it."""
