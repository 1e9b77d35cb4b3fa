"""The simpler methods that demur must beat."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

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


def svm(texts, labels, classes, new, min_df=1):
    """Probabilities for the `new` texts from a linear SVM on TF-IDF, with word pairs if short."""
    longest = 2 if texts.str.len().median() < 500 else 1
    vectoriser = TfidfVectorizer(sublinear_tf=True, min_df=min_df, ngram_range=(1, longest))
    model = LinearSVC().fit(vectoriser.fit_transform(texts), labels)
    decisions = model.decision_function(vectoriser.transform(new))
    scores = np.full((len(new), classes), -2.0)
    scores[:, model.classes_] = decisions if decisions.ndim == 2 else np.outer(decisions, (-1, 1))
    return softmax(4 * scores, axis=1)


def fast_text(texts, labels, classes, new):
    """Likewise, with the settings that fastText's tutorial arrives at."""
    import fasttext

    def lines(column):
        return [" ".join(words) for words in column.str.lower().str.findall(r"\w+|[^\w\s]")]

    with TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        rows = [f"__label__{y} {x}\n" for x, y in zip(lines(texts), labels, strict=True)]
        path.write_text("".join(np.random.default_rng(0).permutation(rows)), encoding="utf-8")
        settings = {"lr": 1.0, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50}
        # With fewer threads, it initialises only part of its matrix.
        model = fasttext.train_supervised(str(path), **settings, thread=10, verbose=0)
    table = np.zeros((len(new), classes))
    for row, names, scores in zip(table, *model.predict(lines(new), k=-1), strict=True):
        row[[int(name.removeprefix("__label__")) for name in names]] = scores
    return table / table.sum(1, keepdims=True)


def cross_fit(model, train, test, task):
    """The held-out probabilities, their labels, the classes, and the test's probabilities."""
    train = train.dropna(subset=task)
    labels, names = pd.factorize(train[task])
    held_out = np.zeros((len(train), len(names)))
    for rows, others in KFold(5, shuffle=True, random_state=0).split(train):
        texts = train.text.iloc[rows]
        held_out[others] = model(texts, labels[rows], len(names), train.text.iloc[others])
    return held_out, labels, names, model(train.text, labels, len(names), test.text)


def thresholded(held_out, labels, names, new):
    """As the model's users would cut it: at the aim, with no bound."""
    cut = point_threshold(held_out.max(1), held_out.argmax(1) == labels)
    return np.where(new.max(1) >= cut, names.to_numpy(object)[new.argmax(1)], None)


def bounded(held_out, labels, names, new):
    abstainer = certify(held_out, labels, minus_one="missing")
    return np.append(names.to_numpy(object), None)[abstainer.answers(new)]


def codes(by_task):
    frame = pd.DataFrame(by_task, dtype="str")
    return frame.assign(auto=frame.notna().all(axis=1))


def tf_idf(train, test, tasks, min_df=1):
    """A linear SVM, cross-fitted and certified as ours is."""
    model = partial(svm, min_df=min_df)
    return codes({task: bounded(*cross_fit(model, train, test, task)) for task in tasks})
