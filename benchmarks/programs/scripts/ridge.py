"""`Ridge` on counts"""

import common
from sklearn.linear_model import Ridge

X, y = common.large_counts()


def work():
    return [Ridge(10).fit(X, y).score(X, y)]


common.run(work)
