"""Ranking metrics: what users pass, one ranking of it, and formulas under a convention."""
