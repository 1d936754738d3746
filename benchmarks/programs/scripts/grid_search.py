"""`GridSearchCV(n_jobs=2)` of TF-IDF and `LogisticRegression`"""

import common
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

words, topics = common.documents()


def work():
    model = make_pipeline(TfidfTransformer(), LogisticRegression(max_iter=20))
    search = GridSearchCV(model, {"logisticregression__C": [0.3, 3]}, cv=2, n_jobs=2)
    return search.fit(words, topics).cv_results_["mean_test_score"]


common.run(work)
