"""Speed and memory away from the main table's uniform, large, warm, two-thread case."""
