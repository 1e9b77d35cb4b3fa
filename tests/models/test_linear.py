import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from demur.models.linear import RIDGE, LinearModel
from demur.text.tokens import Tokens


def test_it_is_ridge_regression_on_tf_idf():
    rng = np.random.default_rng(0)
    ids, labels = rng.integers(1, 30, size=(40, 12)), rng.integers(-1, (3, 2), size=(40, 2))
    tokens = Tokens(ids.ravel().astype(np.int32), 12 * np.arange(41))
    counts = np.stack([np.bincount(row, minlength=30) for row in ids])
    x = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    scores = LinearModel.fit(tokens, labels, [3, 2], 30).score(tokens)
    for logits, label in zip(scores.logits, labels.T, strict=True):
        one_hot = np.eye(logits.shape[1])[label[label >= 0]]
        plain = Ridge(RIDGE, fit_intercept=False).fit(x[label >= 0], one_hot).predict(x)
        np.testing.assert_allclose(logits, plain, atol=1e-5)
