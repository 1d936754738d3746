"""`LogisticRegression` and `MultinomialNB` on counts"""

import common
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

X, y = common.large_counts()


def work():
    return [
        m.fit(X, y).score(X, y) for m in (LogisticRegression(C=0.01, max_iter=10), MultinomialNB())
    ]


common.run(work)
