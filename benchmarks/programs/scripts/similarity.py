"""`cosine_similarity` of Amazon-book's items"""

import common
from sklearn.metrics.pairwise import cosine_similarity

items = common.books().T.tocsr()


def work():
    return [cosine_similarity(items, dense_output=False).data.sum()]


common.run(work)
