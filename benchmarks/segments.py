"""Segment reductions."""

import numpy as np

import jitsparse as js

from .workload import Workload, in_parts


class Segments(Workload):
    def __init__(self, scale, op, rows, size, width=(), presorted=False, **options):
        super().__init__(scale, **options)
        self.op, self.size, self.presorted = op, self.scaled(size), presorted
        self.data = self.numbers((self.scaled(rows), *width))
        self.ids = self.pattern(self.random, (self.size,), len(self.data))
        if presorted or op != "sum":  # Peers then differ on empty segments.
            self.ids[: self.size] = self.random.permutation(self.size)
        if presorted:
            self.ids.sort()

    def ours(self):
        return lambda: js.segment_reduce(self.data, self.ids, self.size, op=self.op)

    def floor(self):
        return in_parts(np.max, self.data, self.ids)

    def numpy(self, np):
        """reduceat or at"""
        ufunc = {"sum": np.add, "max": np.maximum}[self.op]
        if self.presorted:
            return lambda: ufunc.reduceat(self.data, self.ids.searchsorted(np.arange(self.size)))

        def call():
            out = np.zeros((self.size, *self.data.shape[1:]), self.dtype)
            ufunc.at(out, self.ids, self.data)
            return out

        return call

    def tensorflow(self, tf):
        """segment ops"""
        data, ids = tf.constant(self.data), tf.constant(self.ids)
        if self.presorted:
            return lambda: getattr(tf.math, f"segment_{self.op}")(data, ids)
        return lambda: getattr(tf.math, f"unsorted_segment_{self.op}")(data, ids, self.size)

    def torch(self, torch):
        """index_add or scatter_reduce"""
        data, ids = torch.from_numpy(self.data), torch.from_numpy(self.ids)
        shape = self.size, *data.shape[1:]
        if self.op == "sum":
            return lambda: data.new_zeros(shape).index_add_(0, ids, data)
        return lambda: data.new_zeros(shape).scatter_reduce_(0, ids, data, "amax")

    def numpy_groupies(self, groupies):
        """aggregate"""
        axis = 0 if self.data.ndim > 1 else None
        return lambda: groupies.aggregate_nb(self.ids, self.data, self.op, self.size, axis=axis)

    def numbagg(self, numbagg):
        """group_nan*"""
        reduce = getattr(numbagg, f"group_nan{self.op}")
        return lambda: reduce(self.data, self.ids, axis=0, num_labels=self.size).T
