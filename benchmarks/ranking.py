"""Ranking metrics."""

import numpy as np
import scipy.sparse

import jitsparse as js

from .workload import Workload, in_parts


class PrecisionRecall(Workload):
    """The peers only find the top k. Their hits are counted afterwards, outside the timing."""

    def __init__(self, scale, k):
        super().__init__(scale)
        shape, self.k = (self.scaled(10_000, 0.5), self.scaled(20_000, 0.5)), k
        # Distinct within a row, since peers break ties in no stated order.
        self.scores = np.broadcast_to(np.arange(shape[1], dtype=np.float32), shape).copy()
        self.random.permuted(self.scores, axis=1, out=self.scores)
        density = 20 / shape[1]
        self.labels = scipy.sparse.random_array(shape, density=density, format="csr", rng=0)

    def ours(self):
        def call():
            ranked = js.Ids(js.top_k(self.scores, self.k).indices)
            return [f(self.labels, ranked, self.k) for f in (js.precision_at_k, js.recall_at_k)]

        return call

    def floor(self):
        return in_parts(np.max, self.scores)

    def answer(self, result):
        if isinstance(result, list):
            return [np.array(result)]
        ids, relevant = np.asarray(result).copy(), np.diff(self.labels.indptr)
        hits = (self.labels[np.arange(len(ids))[:, None], ids] > 0).sum(axis=1)[relevant > 0]
        return [np.array([hits.mean() / self.k, (hits / relevant[relevant > 0]).mean()])]

    def numpy(self, np):
        """argpartition"""
        return lambda: np.argpartition(self.scores, -self.k)[:, -self.k :]

    def tensorflow(self, tf):
        """top_k"""
        scores = tf.constant(self.scores)
        return lambda: tf.math.top_k(scores, self.k).indices

    def torch(self, torch):
        """topk"""
        scores = torch.from_numpy(self.scores)
        return lambda: torch.topk(scores, self.k).indices
