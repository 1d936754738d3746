"""TF-IDF, `LogisticRegression`, `ComplementNB`, `chi2`"""

import common
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB

words, topics = common.documents()


def work():
    X = TfidfTransformer().fit_transform(words)
    models = LogisticRegression(max_iter=20), ComplementNB()
    return *(model.fit(X, topics).score(X, topics) for model in models), chi2(X, topics)[0].max()


common.run(work)
