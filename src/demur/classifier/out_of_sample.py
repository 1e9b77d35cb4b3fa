"""Score labelled reports with networks that did not train on them.

A network has memorised its training reports, wrong labels included, so its scores for them mean
nothing. They are scored by cross-fitted networks instead, under the model's own certificate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.classifier.fitting import Fitting, joint_targets
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.classifier.training_set import HOLD, TrainingSet, number_labels
from demur.text.corpus import CorpusBuilder, TokenisedCorpus
from demur.text.tokeniser import as_texts


class ScoredBatch(NamedTuple):
    reports: pd.DataFrame  # a cross-fitted batch no longer has its `text`
    inference: Inference
    in_sample: bool = False  # the model trained on these reports, and it scores them
    cross_fitted: bool = (
        False  # the model trained on these reports, and another network scores them
    )


def recognise(
    model: Model, texts: pa.LargeStringArray, explaining: bool = False
) -> tuple[Inference, np.ndarray]:
    """The texts' inference, and which of them the model trained on."""
    inference = Inference.of(model, texts, explaining, spans=True)
    return inference, model.trained_on.match(texts, inference.tokenised)


def out_of_sample(
    model: Model, frames: Iterable[pd.DataFrame], explaining: bool = False
) -> Iterator[ScoredBatch]:
    return (batch for batch in scored_batches(model, frames, explaining) if not batch.in_sample)


def scored_batches(
    model: Model, frames: Iterable[pd.DataFrame], explaining: bool = False
) -> Iterator[ScoredBatch]:
    """Every report with the model's own inference, and then the training reports cross-fitted.

    The frames are read and tokenised once. An inference costs nothing until it is used.
    """
    builder, tables, spans, any_new = CorpusBuilder(), [], [], False
    for frame in frames:
        texts = as_texts(frame["text"])
        inference, seen = recognise(model, texts, explaining)
        if not seen.all():
            any_new = True
            yield ScoredBatch(frame[~seen], inference.take(np.flatnonzero(~seen)))
        if seen.any():
            known = inference.take(np.flatnonzero(seen))
            yield ScoredBatch(frame[seen], known, in_sample=True)
            builder.add(texts.filter(seen), known.tokenised)
            table = frame[seen].assign(**{HOLD: known.text_holds})
            tables.append(table if model.encoder else table.drop(columns="text"))
            spans.append(known.tokenised.spans if explaining else np.zeros((0, 2), np.int32))
    corpus = builder.build()
    # Networks trained on a small part of the corpus would be much weaker than the model.
    if len(np.unique(corpus.digests)) >= len(model.trained_on.hashes) / 2:
        yield from _cross_fitted(
            model, pd.concat(tables), corpus, np.concatenate(spans), explaining
        )
    elif not any_new and not tables:
        raise InputError("There are no reports.")
    elif not any_new:
        raise InputError(
            "The model trained on all these reports, so they can't test it. Give new reports, or "
            "the whole training file with all its labels, which is then cross-fitted."
        )


def _cross_fitted(
    model: Model, table: pd.DataFrame, corpus: TokenisedCorpus, spans: np.ndarray, explaining: bool
) -> Iterator[ScoredBatch]:
    labels = number_labels(table, model.class_names)[0]
    if lacking := [
        task for task, own in zip(model.class_names, labels.T, strict=True) if own.max() < 0
    ]:
        raise InputError(
            f"These are training reports, and cross-fitting them needs labels for '{lacking[0]}'."
        )
    targets = joint_targets(model.settings, model.require_certificate().promises)
    data, table = TrainingSet.of(corpus, table, model.class_names), table.drop(columns=HOLD)
    texts = as_texts(table.pop("text")) if model.encoder else None
    if model.encoder and texts is not None:
        data = replace(data, embeddings=model.encoder.embed(texts.to_pylist()))
    fitting = Fitting(data, model.settings, targets, cascade=model.predictor.cascade)
    for predictor, fold in fitting.cross_fit():
        refitted, size = replace(model, predictor=predictor), predictor.network.batch_size(True)
        for rows in np.split(fold, range(size, len(fold), size)):
            tokenised = corpus.tokenised(rows, spans if explaining else None)
            own = None if texts is None else texts.take(rows)
            inference = Inference(refitted, tokenised, data.text_holds[rows], own, explaining)
            yield ScoredBatch(table.iloc[rows], inference, cross_fitted=True)
