"""The simpler methods that demur must beat."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

from demur.abstention.external import certify


def point_threshold(confidence, right, aim=0.975):
    """The lowest cut whose observed accuracy reaches the aim."""
    order = np.argsort(-confidence)
    enough = np.flatnonzero(right[order].cumsum() / np.arange(1, len(order) + 1) >= aim)
    return confidence[order][enough[-1]] if len(enough) else np.inf


def tf_idf(train, test, tasks, min_df=1):
    """A linear SVM, cross-fitted and certified as ours is."""
    classes = {task: pd.factorize(train[task]) for task in tasks}

    def probabilities(rows, texts):
        vectoriser = TfidfVectorizer(sublinear_tf=True, min_df=min_df)
        x, new = vectoriser.fit_transform(train.text.iloc[rows]), vectoriser.transform(texts)
        for labels, names in classes.values():
            known = labels[rows] >= 0
            svm = LinearSVC().fit(x[known], labels[rows][known])
            decisions = svm.decision_function(new)
            scores = np.full((len(texts), len(names)), -2.0)
            scores[:, svm.classes_] = (
                decisions if decisions.ndim == 2 else np.outer(decisions, (-1, 1))
            )
            yield softmax(4 * scores, axis=1)

    held_out = [np.zeros((len(train), len(names))) for _, names in classes.values()]
    for rows, others in KFold(5, shuffle=True, random_state=0).split(train):
        for table, part in zip(held_out, probabilities(rows, train.text.iloc[others]), strict=True):
            table[others] = part
    codes = {}
    for task, table, new in zip(
        tasks, held_out, probabilities(np.arange(len(train)), test.text), strict=True
    ):
        labels, names = classes[task]
        abstainer = certify(table, labels, minus_one="missing")
        codes[task] = np.append(names.to_numpy(object), None)[abstainer.answers(new)]
    frame = pd.DataFrame(codes, dtype="string")
    return frame.assign(auto=frame.notna().all(axis=1)).astype(dict.fromkeys(tasks, "str"))
