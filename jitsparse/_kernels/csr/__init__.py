"""Kernels on CSR and CSC matrices."""
