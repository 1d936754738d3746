"""Ranking metrics."""

import importlib
from collections.abc import Mapping

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import threadpoolctl

import jitsparse as js

from .workload import Workload, in_parts, load_mkl


def faiss_knn(faiss, rows, items, k):
    """The call that gives the top scores and their ids."""
    # By default it skips BLAS for few or short rows, and is then far slower on one thread.
    faiss.cvar.distance_compute_blas_threshold = 0
    return lambda: faiss.knn(rows, items, k, faiss.METRIC_INNER_PRODUCT)


class PrecisionRecall(Workload):
    """The peers only find the top k. Their hits are counted afterwards, outside the timing."""

    def __init__(self, scale, shape, k, **options):
        super().__init__(scale, **options)
        self.shape, self.k = tuple(self.scaled(side, 0.5) for side in shape), k
        density = 20 / self.shape[1]
        self.labels = scipy.sparse.random_array(self.shape, density=density, format="csr", rng=0)

    def ours(self):
        metrics = "precision", "recall"
        return lambda: js.evaluate(self.labels, self.scores, self.k, metrics=metrics)

    def answer(self, result):
        if isinstance(result, js.Report):
            return [np.array(list(result.values()))]
        ids, relevant = np.asarray(result).copy(), np.diff(self.labels.indptr)
        hits = (self.labels[np.arange(len(ids))[:, None], ids] > 0).sum(axis=1)[relevant > 0]
        return [np.array([hits.mean() / self.k, (hits / relevant[relevant > 0]).mean()])]


class ScoreMatrix(PrecisionRecall):
    def __init__(self, scale, k, **options):
        super().__init__(scale, (10_000, 20_000), k, **options)
        # Distinct within a row, since peers break ties in no stated order.
        rising = np.arange(self.shape[1], dtype=self.dtype)
        self.scores = np.broadcast_to(rising, self.shape).copy()
        self.random.permuted(self.scores, axis=1, out=self.scores)

    def floor(self):
        return in_parts(np.max, self.scores)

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


class TopScores(ScoreMatrix):
    """Rows arranged by `arrange`. They may tie, so the top scores are compared and not the ids."""

    def __init__(self, scale, k, arrange=np.asarray):
        super().__init__(scale, k)
        self.scores = np.ascontiguousarray(arrange(self.scores))

    def ours(self):
        return lambda: js.top_k(self.scores, self.k).indices

    def answer(self, result):
        return [np.sort(np.take_along_axis(self.scores, np.asarray(result), axis=1))]


class Recommender(PrecisionRecall):
    floor_name = "BLAS"

    def __init__(self, scale, **options):
        super().__init__(scale, (10_240, 51_200), 10, **options)
        self.rows, self.items = self.factors()
        self.scores = js.Factors(self.rows, self.items)
        load_mkl()
        if self.dtype is np.float64:
            self.implicit = self.faiss = None

    def factors(self):
        return [self.random.standard_normal((side, 64), self.dtype) for side in self.shape]

    def floor(self):
        def multiply(rows):
            tile = np.empty((512, 256), self.dtype)
            for lo in range(0, len(rows), 512):
                for first in range(0, len(self.items), 256):
                    a, b = rows[lo : lo + 512], self.items[first : first + 256]
                    np.matmul(a, b.T, out=tile[: len(a), : len(b)])

        def call():
            with controller.limit(limits=1, user_api="blas"):
                in_parts(multiply, self.rows)()

        controller = threadpoolctl.ThreadpoolController()
        return call

    def implicit(self, _):
        """topk"""
        topk = importlib.import_module("implicit.cpu.topk").topk
        return lambda: topk(self.items, self.rows, self.k)[0]

    def faiss(self, faiss):
        """knn"""
        search = faiss_knn(faiss, self.rows, self.items, self.k)
        return lambda: search()[1]

    def torch(self, torch):
        """matmul and topk"""
        blocks, items = torch.from_numpy(self.rows).split(128), torch.from_numpy(self.items)
        return lambda: torch.cat([torch.topk(rows @ items.T, self.k).indices for rows in blocks])


class TrainedRecommender(Recommender):
    """The whole job: an SVD of users with tastes and items with a long tail, on held-out pairs."""

    torch = faiss = None

    def factors(self):
        (users, items), random = self.shape, self.random
        user = random.integers(users, size=60 * users, dtype=np.int32)
        rank, taste = (items * random.random(len(user)) ** 3).astype(np.int32), user % 64
        item = (rank + (random.random(len(user)) < 0.7) * taste * (items // 64)) % items
        held = (user + item) % 5 == 0
        self.train, self.labels = (
            scipy.sparse.csr_matrix((np.ones(at.sum(), "f"), (user[at], item[at])), self.shape)
            for at in (~held, held)
        )
        left, strengths, right = scipy.sparse.linalg.svds(self.train.sign(), 64, rng=0)
        return np.ascontiguousarray(left * strengths), np.ascontiguousarray(right.T)

    def ours(self):
        options = {"metrics": ("precision", "map", "ndcg"), "convention": "implicit"}
        return lambda: js.evaluate(self.labels, self.scores, 10, exclude=self.train, **options)

    def answer(self, result):
        values = {key.removesuffix("@10"): value for key, value in result.items()}
        return [np.array([values[name] for name in ("precision", "map", "ndcg")])]

    def implicit(self, implicit):
        """ranking_metrics_at_k"""
        evaluate = importlib.import_module("implicit.evaluation").ranking_metrics_at_k
        with threadpoolctl.threadpool_limits(1, "blas"):  # Or the constructor warns.
            model = implicit.cpu.als.AlternatingLeastSquares(64)
        model.user_factors, model.item_factors = self.rows, self.items
        options = {"show_progress": False, "num_threads": js.get_num_threads()}
        return lambda: evaluate(model, self.train, self.labels, 10, **options)


class SearchRun(Workload):
    """Precision, recall, map and ndcg at 10 and 100, from graded judgements and scored lists."""

    CUTOFFS = 10, 100
    NAMES = (("precision", "P"), ("recall", "recall"), ("map", "map_cut"), ("ndcg", "ndcg_cut"))

    def __init__(self, scale):
        super().__init__(scale)
        topics, random = self.scaled(2000), self.random
        documents = random.integers(1, 9000, (topics, 1100)).cumsum(axis=1)
        scores = random.permuted(np.tile(np.arange(1100, dtype=np.float32), (topics, 1)), axis=1)

        def matrix(values, kept):
            entries = values[kept], (np.nonzero(kept)[0], documents[kept])
            return scipy.sparse.csr_array(entries, (topics, 10_000_000))

        self.run = matrix(scores, scores >= 100)
        is_judged = random.random(scores.shape) < 0.03 + 0.3 * (scores > 1050)
        self.qrels = matrix(random.integers(1, 4, scores.shape), is_judged)
        self.keys = [f"{name}@{k}" for name, _ in self.NAMES for k in self.CUTOFFS]

    def ours(self):
        options = {"metrics": [name for name, _ in self.NAMES], "convention": "trec_eval"}
        return lambda: js.evaluate(self.qrels, self.run, self.CUTOFFS, **options)

    def floor(self):
        return in_parts(np.max, self.run.data, self.run.indices)

    def answer(self, result):
        if isinstance(result, Mapping):
            return [np.array([result[key] for key in self.keys])]
        names = [f"{name}_{k}" for _, name in self.NAMES for k in self.CUTOFFS]
        return [np.mean([[topic[name] for name in names] for topic in result], axis=0)]

    def _by_topic(self):
        return [
            {
                str(topic): dict(zip(map(str, row.indices), row.data.tolist(), strict=True))
                for topic, row in enumerate(matrix)
            }
            for matrix in (self.qrels, self.run)
        ]

    def pytrec_eval(self, pytrec_eval):
        """evaluate"""
        qrels, run = self._by_topic()
        evaluator = pytrec_eval.RelevanceEvaluator(qrels, self._measures())
        return lambda: evaluator.evaluate(run).values()

    def _measures(self):
        return {f"{name}.{','.join(map(str, self.CUTOFFS))}" for _, name in self.NAMES}

    def ranx(self, ranx):
        """evaluate"""
        qrels, run = self._by_topic()
        qrels, run = ranx.Qrels(qrels), ranx.Run(run)  # This sorts the run, outside the timing.
        return lambda: ranx.evaluate(qrels, run, self.keys, save_results_in_run=False)
