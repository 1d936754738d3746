"""scikit-network's PageRank on Amazon-book, from 10 sets of seeds"""

import common
from sknetwork.ranking import PageRank

read = common.books()


def work():
    ranking = PageRank(n_iter=50, tol=0)
    return [ranking.fit(read, weights_row={seed: 1}).scores_col_.max() for seed in range(10)]


common.run(work)
