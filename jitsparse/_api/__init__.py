"""The public functions whose result may be sparse: they read, call an operation, and adapt.

An operation whose result is always dense needs no adapter, and is public as it stands in `_ops`.
"""
