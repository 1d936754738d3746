"""Workloads, their peers and their floors. `docs/performance.md` says how to run them."""
