"""Fits the probe's embedding: the directions in which performances vary more than plain speech does."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import linalg

from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.dataset.segments import SegmentKind
from mosscap_assets.fitting.fit import feature_table, read_examples
from mosscap_assets.fitting.heads.regression import Regression
from mosscap_assets.fitting.shipped.heads import shipped_request
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.base import EMBEDDING_SIZE
from mosscap_resources.scorers.probe.embedding import Embedder

LEFT_OUT = ("banglaser", "emodb")
"""So that learning can be measured on them."""
SHRINKAGE = 20.0
ORDINARY_SENTENCES = 400


def build_embedding(data: Path, out: Path, cache: Path) -> None:
    request = shipped_request(data, out, cache)
    examples = read_examples(replace(request, hold_out=(*request.hold_out, *LEFT_OUT)), print)
    fit_embedding(feature_table(examples, cache, ComputeSettings(), print)).save(out)


def fit_embedding(table: FeatureTable) -> Embedder:
    regression, voiced = Regression(table), ~table.having(SegmentKind.WHISPERED)
    features = regression.design[:, :-1]
    plain = voiced & table.where(lambda example: example.is_unlabelled or example.is_acted_neutral)
    count = features.shape[1]
    nuisance = np.cov(features[plain], rowvar=False) + SHRINKAGE * np.eye(count)
    largest = [count - EMBEDDING_SIZE, count - 1]
    _, axes = linalg.eigh(np.cov(features[voiced & ~plain], rowvar=False), nuisance, subset_by_index=largest)
    axes /= np.sqrt((features[table.recorded_sentences] @ axes).var(axis=0).sum())
    axes = np.vstack([axes, -features[plain].mean(axis=0) @ axes]).astype(np.float16)
    embedder = Embedder(regression.centre, regression.scale, axes, np.empty(0, np.int8))

    rows = np.flatnonzero(table.recorded_sentences & table.where(lambda example: example.is_unlabelled))
    embeddings, speakers = embedder.embed(table.features[rows]), table.speakers[rows]
    names, counts = np.unique(speakers, return_counts=True)
    means = [embeddings[speakers == name].mean(axis=0).round() for name in names[counts > 2]]
    single = np.random.default_rng(0).permutation(embeddings)[:ORDINARY_SENTENCES]
    return replace(embedder, ordinary=np.vstack([*means, single]).astype(np.int8))
