"""`NMF(20)` of counts, 10 iterations"""

import common
from sklearn.decomposition import NMF

X, _ = common.large_counts()


def work():
    return [NMF(20, random_state=0, max_iter=10, tol=0).fit(X).reconstruction_err_]


common.run(work)
