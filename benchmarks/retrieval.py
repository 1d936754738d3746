"""Deep and wide search with `Factors`, full ranks, and a run that comes as dicts."""

import numpy as np

import jitsparse as js

from .ranking import Recommender, SearchRun, faiss_knn
from .workload import Workload, load_mkl


class Search(Workload):
    """Peers round differently, and so order near ties differently: the scores are compared."""

    floor_name, floor = "BLAS", Recommender.floor

    def __init__(self, scale, depth, k, shape=(1000, 50_000), change=None):
        super().__init__(scale)
        load_mkl()
        sides = (self.scaled(side, 0.5) for side in shape)
        self.rows, self.items = (self.random.standard_normal((n, depth), self.dtype) for n in sides)
        self.k = min(k, len(self.items))
        if change:
            change(self.items)

    def ours(self):
        return lambda: js.top_k(js.Factors(self.rows, self.items), self.k).values

    def assert_same(self, ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)

    def torch(self, torch):
        """matmul and topk"""
        blocks, items = torch.from_numpy(self.rows).split(256), torch.from_numpy(self.items)
        return lambda: torch.cat([torch.topk(rows @ items.T, self.k).values for rows in blocks])

    def faiss(self, faiss):
        """knn"""
        search = faiss_knn(faiss, self.rows, self.items, self.k)
        return lambda: search()[0]


def one_huge(items):
    items[len(items) // 2] *= 1e6


def all_equal(items):
    items[:] = items[0]


class FilteredRanks(Search):
    """One test triple a row, and a few known ones. Only the mean reciprocal rank is compared."""

    torch = faiss = None

    def __init__(self, scale):
        super().__init__(scale, 200, 1, (3000, 40_559))
        self.known = self.random.integers(len(self.items), size=(len(self.rows), 8))

    def ours(self):
        labels, known = js.Ids(self.known[:, 0]), js.Ids(self.known)
        scores = js.Factors(self.rows, self.items)
        return lambda: js.ranks(labels, scores, exclude=known, filtered=True).values

    def assert_same(self, ours, theirs):
        np.testing.assert_allclose(np.mean(1 / ours), np.mean(1 / theirs), rtol=1e-4)

    def numpy(self, np):
        """multiply, compare, count"""

        def count(lo):
            scores, known = self.rows[lo : lo + 256] @ self.items.T, self.known[lo : lo + 256]
            own = np.take_along_axis(scores, known[:, :1], 1)
            np.put_along_axis(scores, known, -np.inf, 1)
            return 1 + np.count_nonzero(scores > own, axis=1)

        return lambda: np.concatenate(list(map(count, range(0, len(self.rows), 256))))


class RunInDicts(SearchRun):
    """Every side starts from the dicts, and converts them inside the timing."""

    ranx = None

    def __init__(self, scale):
        super().__init__(scale / 2)
        self.dicts = self._by_topic()

    def ours(self):
        options = {"metrics": [name for name, _ in self.NAMES], "convention": "trec_eval"}
        return lambda: js.evaluate(*js.from_dicts(self.dicts)[0], self.CUTOFFS, **options)

    def pytrec_eval(self, pytrec_eval):
        """evaluate"""
        qrels, run = self.dicts
        return lambda: (
            pytrec_eval.RelevanceEvaluator(qrels, self._measures()).evaluate(run).values()
        )
