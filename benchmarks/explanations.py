"""GradInp against LIME, the deletion test, stability, and a vocabulary of keywords alone.

python -m benchmarks.explanations [lime] [stability] [vocabulary]
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.causes import tcga
from benchmarks.five_folds import CACHE, table_row, trained
from benchmarks.other_texts import random_split
from demur.classifier.arguments import in_batches
from demur.classifier.inference import Inference
from demur.corpus.public import newsgroups
from demur.text.alphabet import spell
from demur.text.tokeniser import as_texts, tokenise
from demur.topology.atlas import word_counts
from demur.topology.model_atlas import ModelAtlas
from demur.topology.observations import observe
from demur.topology.stability import lipschitz

TOP, STABILITY_REPORTS, STABILITY_SAMPLES = 10, 100, 1000


def words_of(classifier, text):
    """The text as our tokens, so that every method explains the same words."""
    return [
        spell(text[start:end]) for start, end in tokenise(as_texts([text]), with_spans=True).spans
    ]


def model_atlas(classifier, reports, task):
    observed = observe(classifier.model, in_batches(reports), task)
    return ModelAtlas.of(classifier.model, task, observed, len(reports))


def by_lime(classifier, words, task, guess, samples):
    from lime.lime_text import LimeTextExplainer

    explainer = LimeTextExplainer(split_expression=" ", feature_selection="none", random_state=0)
    found = explainer.explain_instance(
        " ".join(words),
        lambda texts: classifier.probabilities(texts, task),
        [guess],
        num_samples=samples,
    )
    return dict(found.as_list(guess))


def by_shap(classifier, words, task, guess, samples):
    import shap

    distinct, which = np.unique(words, return_inverse=True)
    every = np.array(words, object)

    def probability(masks):
        return classifier.probabilities([" ".join(every[mask[which] > 0]) for mask in masks], task)[
            :, guess
        ]

    explainer = shap.KernelExplainer(probability, np.zeros((1, len(distinct))))
    values = explainer.shap_values(
        np.ones(len(distinct)), nsamples=samples, l1_reg=f"num_features({2 * TOP})", silent=True
    )
    return dict(zip(distinct, values, strict=True))


def strongest(scores):
    return sorted(scores, key=scores.get, reverse=True)[:TOP]


def lime():
    train, test, tasks, name = tcga()
    classifier, task, rng = trained(train, tasks, name), "histology", np.random.default_rng(0)
    classes = classifier.model.classes[task]
    classifier.explain(["warm up"], task)
    for text in test.text.sample(3, random_state=0):
        started = time.perf_counter()
        explanation = classifier.explain([text], task)[0]
        ours, halfway = dict(explanation.words(None)), time.perf_counter()
        theirs = by_lime(
            classifier, words_of(classifier, text), task, classes.index(explanation.guess), 50_000
        )
        leading = sorted(theirs, key=lambda word: -abs(theirs[word]))[: 2 * TOP]
        rank = spearmanr(
            [theirs[word] for word in leading], [ours.get(word, 0) for word in leading]
        )[0]
        print(
            f"{len(explanation.tokens)} tokens: "
            f"{len(set(strongest(ours)) & set(strongest(theirs)))} of the top {TOP} shared, "
            f"Spearman {rank:.2f} on LIME's top {2 * TOP}; "
            f"{halfway - started:.4f} s against {time.perf_counter() - halfway:.1f} s"
        )
    drops = []
    for explanation in classifier.explain(test.text[:200], task):
        words = [spell(token.text) for token in explanation.tokens]
        deleted = [
            [],
            strongest(dict(explanation.words(None))),
            rng.permutation(np.unique(words))[:TOP].tolist(),
        ]
        texts = [" ".join(word for word in words if word not in gone) for gone in deleted]
        p = classifier.probabilities(texts, task)[:, classes.index(explanation.guess)]
        drops.append(p[0] - p[1:])
    top, random = np.mean(drops, axis=0)
    print(
        f"Deleting the top {TOP} words lowers the probability by {top:.3f}, "
        f"and random ones by {random:.3f}"
    )
    assert top > random


def stability():
    train, test, tasks, name = tcga()
    posts, new_posts = random_split(newsgroups())
    corpora = [
        ("tcga", trained(train, tasks, name), train, test, "site"),
        ("newsgroups", trained(posts, ["label"], "posts-3"), posts, new_posts, "label"),
    ]
    for corpus, classifier, known, new, task in corpora:
        new = new[new.text.str.split().str.len() > 5].sample(STABILITY_REPORTS, random_state=0)
        space = model_atlas(classifier, known, task).atlas.space
        bags = word_counts(
            Inference.of(classifier.model, as_texts(new.text)).tokens, len(space.words)
        )
        guesses = classifier.probabilities(new.text, task).argmax(1)
        report, word = bags.nonzero()
        scored = space.score(
            pd.DataFrame({"label": guesses[report], "ids": list(zip(word.tolist()))}), [0.1]
        )
        methods = {
            "keywords": [
                own.set_index("word")["contrast_0.1"].to_dict() for _, own in scored.groupby(report)
            ],
            "GradInp": [dict(each.words(None)) for each in classifier.explain(new.text, task)],
        }
        for method, explain in (("LIME", by_lime), ("SHAP", by_shap)):
            pairs = zip(new.text, guesses, strict=True)
            methods[method] = [
                explain(classifier, words_of(classifier, t), task, g, STABILITY_SAMPLES)
                for t, g in pairs
            ]
        for method, scores in methods.items():
            # Each method is held to its ten strongest words, so that none wins by being dense.
            vectors = pd.DataFrame(
                [{word: own[word] for word in strongest(own)} for own in scores]
            ).fillna(0)
            constants = lipschitz(
                np.log1p(bags.toarray()), vectors.to_numpy(), new[task].to_numpy()
            )
            print(
                f"{corpus}, {method}: max {np.nanmax(constants):.2f}, "
                f"median {np.nanmedian(constants):.2f}",
                flush=True,
            )


def vocabulary():
    train, test, tasks, name = tcga()
    whole = trained(train, tasks, name)
    keywords = {
        word
        for task in tasks
        for word in model_atlas(whole, train, task).keywords("word").query("rank <= 20").word
    }

    def reduced(reports):
        return reports.assign(
            text=[
                " ".join(w for w in words_of(whole, text) if w in keywords) for text in reports.text
            ]
        )

    small = trained(reduced(train), tasks, f"{name}-keywords")
    for classifier, reports, folder in (
        (whole, test, name),
        (small, reduced(test), f"{name}-keywords"),
    ):
        codes = classifier.predict(reports.text)
        size = (CACHE / folder / "weights.safetensors").stat().st_size
        print(
            f"{len(classifier.model.predictor.network.vocabulary)} words, {size / 1e6:.1f} MB:",
            table_row(codes, test, tasks),
        )


if __name__ == "__main__":
    for study in sys.argv[1:] or ["lime", "stability", "vocabulary"]:
        {"lime": lime, "stability": stability, "vocabulary": vocabulary}[study]()
