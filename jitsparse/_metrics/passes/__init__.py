"""The passes over the scores, and the formulas that turn their counts into metrics."""
