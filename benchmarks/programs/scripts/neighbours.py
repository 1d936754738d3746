"""`NearestNeighbors(metric="cosine")` for 3,000 of Amazon-book's items"""

import common
from sklearn.neighbors import NearestNeighbors

items = common.books().T.tocsr()


def work():
    index = NearestNeighbors(n_neighbors=20, metric="cosine").fit(items)
    return index.kneighbors(items[: round(3000 * common.SCALE)])[0].mean(axis=0)


common.run(work)
