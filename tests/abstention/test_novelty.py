import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from demur.abstention.novelty import NoveltyIndex


def test_similarity_is_the_cosine_to_the_nearest_labelled_reference():
    torch.manual_seed(0)
    features, queries = torch.randn(80, 6), torch.randn(300, 6)
    labelled = np.column_stack([np.ones(80), np.arange(80) % 2, np.zeros(80)]).astype(bool)
    centre = features.mean(0)
    cosines = cosine_similarity((queries - centre)[:, None], features - centre, dim=2)
    plain = torch.stack([cosines.amax(1), cosines[:, 1::2].amax(1), torch.zeros(300)], dim=1)
    torch.testing.assert_close(NoveltyIndex.fit(features, labelled).similarity(queries), plain)
