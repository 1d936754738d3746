"""Compiled loops, each with the driver that plans, allocates and splits. Arrays in, arrays out.

A loop has no bounds checks under it, and the caller's arrays may change at any moment. So an index
read from one of them is tested, masked or clamped where it is used. Such indices are made unsigned
first: one comparison then rejects negatives too, and Numba adds no wraparound to the access.
"""
