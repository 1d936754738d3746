"""`StandardScaler`, `MaxAbsScaler`, `normalize` and a dense `cosine_similarity` of counts"""

import common
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import MaxAbsScaler, StandardScaler, normalize

X, _ = common.large_counts()


def work():
    scaled = StandardScaler(with_mean=False).fit_transform(X)
    unit = normalize(MaxAbsScaler().fit_transform(X.log1p()))
    return scaled.data.max(), cosine_similarity(unit[:200], unit).mean(dtype=float)


common.run(work)
