"""Between entries and dense arrays, nested lists or tables."""
