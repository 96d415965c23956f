"""Finds the sentence ends at which the speaker may change although the label does not.

Two similar speakers can share a label, and a short answer gives too little sound to have its own. The
weights are log odds, and were tuned together; benchmarks/quality/conversation.py measures a change.
"""

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.diarization.clustering import STYLE_VARIANCE, USUAL_CHUNK_S, ClusteringInput, cluster
from mosscap_resources.diarization.embedding import Doubles

NEARBY_SENTENCES = 8
BASE_THRESHOLD = -17.0
SIMILARITY_PER_AGREEMENT = 2.0
DISSIMILAR_ODDS, THRESHOLD_PER_CHANGE_RATE = 3.0, 28.0
THRESHOLD_PER_ALTERNATION = 100.0
SPLIT_ODDS, SPLIT_PER_LOG_CHUNKS, ENOUGH_CHUNKS = -4.0, 20.0, 5.0
REPLY_ODDS, LONGEST_REPLY_S, CONVERSATION_TURN_RATE = 24.0, 0.8, 0.15
"""Where people take turns, a short sentence or one after a question is often the other person's."""

Flags = NDArray[np.bool_]


def uncertain_changes(
    evidence: ClusteringInput,
    posteriors: Doubles,
    starts: NDArray[np.intp],
    follows_question: Flags,
    caution: float,
) -> Flags:
    """For each chunk in `starts`, where a sentence begins after another, whether its speaker may be new."""
    evidence, firsts = evidence.partly_centred(), np.r_[0, starts]
    weights = np.add.reduceat(evidence.weights, firsts)

    def by_sentence(rows: Doubles) -> Doubles:
        return np.asarray(np.add.reduceat(rows * evidence.weights[:, None], firsts) / weights[:, None])

    vectors, speakers = by_sentence(evidence.vectors), by_sentence(posteriors).argmax(axis=1)
    similarity = evidence.odds(vectors[:-1], 1 / weights[:-1] + STYLE_VARIANCE, vectors[1:], 1 / weights[1:])
    similarity += SIMILARITY_PER_AGREEMENT * evidence.agreements[starts]
    shorter, is_turn = np.minimum(weights[:-1], weights[1:]), speakers[:-1] != speakers[1:]
    relevance = np.minimum(1, 2 * shorter) * ~is_turn

    # A narrator has few neighbours that sound unlike.
    change_rate = _nearby_mean((1 - np.tanh((similarity - DISSIMILAR_ODDS) / 4)) / 2, relevance, prior=0.5)
    alternation = _nearby_mean(-_neighbour_correlation(vectors, weights, speakers), relevance)
    is_conversation = _nearby_mean(is_turn.astype(float), np.ones(len(starts))) / CONVERSATION_TURN_RATE
    may_be_reply = follows_question | (shorter * USUAL_CHUNK_S < LONGEST_REPLY_S)
    finer = cluster(evidence, caution)
    threshold = (
        BASE_THRESHOLD
        + THRESHOLD_PER_CHANGE_RATE * change_rate
        + THRESHOLD_PER_ALTERNATION * np.maximum(alternation, 0)
        + REPLY_ODDS * may_be_reply * np.minimum(is_conversation, 1)
        + _split_odds(by_sentence(finer), evidence.pooled(finer)[1])
    )
    return np.asarray(similarity < threshold + caution)


def _nearby_mean(values: Doubles, weights: Doubles, prior: float = 0) -> Doubles:
    """Over the other gaps nearby, shrunk towards `prior` where they are few."""

    def total(each: Doubles) -> Doubles:
        return np.convolve(np.pad(each, NEARBY_SENTENCES), np.ones(2 * NEARBY_SENTENCES + 1), "valid") - each

    return (total(values * weights) + prior) / (total(weights) + 1)


def _neighbour_correlation(vectors: Doubles, weights: Doubles, speakers: NDArray[np.intp]) -> Doubles:
    """Around their label's mean. It is negative where two voices alternate, since a mood lasts."""
    counts, sums = np.bincount(speakers), np.zeros((speakers.max() + 1, vectors.shape[1]))
    weights = np.minimum(weights, 1.5)
    np.add.at(sums, speakers, vectors * weights[:, None])
    residuals = vectors - sums[speakers] / (np.bincount(speakers, weights)[speakers, None] + 0.5)
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-9
    # Taking out the mean of n rows gives them a correlation of about -1 / n.
    return np.asarray((residuals[:-1] * residuals[1:]).sum(axis=1) + 1 / np.maximum(counts[speakers[1:]], 2))


def _split_odds(finer: Doubles, sizes: Doubles) -> Doubles:
    """A second, finer clustering separates similar speakers more often, but also one speaker's styles.

    One odd chunk is usually a change of style. Two sizeable clusters are usually two speakers.
    """
    sizes = np.clip(sizes, 1e-3, ENOUGH_CHUNKS)
    odds = SPLIT_ODDS + SPLIT_PER_LOG_CHUNKS * np.log(np.minimum(sizes[:, None], sizes))
    np.fill_diagonal(odds, 0)
    return np.asarray(np.einsum("pa,ab,pb->p", finer[:-1], odds, finer[1:]))
