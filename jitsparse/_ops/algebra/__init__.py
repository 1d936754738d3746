"""Sums, products, reductions and embeddings."""
