"""`TruncatedSVD(50)` of counts"""

import common
from sklearn.decomposition import TruncatedSVD

X, _ = common.large_counts()


def work():
    return TruncatedSVD(50, random_state=0).fit(X).singular_values_


common.run(work)
