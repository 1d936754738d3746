"""`PCA(20)` of counts, by ARPACK"""

import common
from sklearn.decomposition import PCA

X, _ = common.large_counts()


def work():
    return PCA(20, svd_solver="arpack", random_state=0).fit(X).singular_values_


common.run(work)
