"""Clusters a recording's chunks by speaker.

Embeddings are compared by a PLDA-style likelihood ratio, and labels are smoothed over time by an HMM.
All odds here are log odds.

The weights were tuned together; benchmarks/quality/speaker.py measures a change.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mosscap_resources.diarization.embedding import Doubles, length_normalize

MAX_SEED_CHUNKS = 1500
"""At most this many chunks are compared pair by pair. Everything else is linear in the recording's length."""
SHORTEST_EMBEDDED_S, SHORTEST_SEED_S = 0.3, 0.7
USUAL_CHUNK_S = 1.7
STYLE_VARIANCE = 0.18
"""The variance that a change of speaking style adds to a whole stretch. Pooling does not remove it."""
BETWEEN_SHARE = 0.6
EFFECTIVE_DIMENSIONS = 30.0
"""How many independent dimensions an embedding is worth."""
SAME_SPEAKER_ODDS = -1.0
IMBALANCE_ODDS, LONE_CHUNK_ODDS = 1.5, 6.0
"""A few odd chunks beside a large cluster are more often that speaker's laugh or whisper than a new one."""
STAY_ODDS, STAY_PER_AGREEMENT, STAY_PER_PAUSE = -1.5, 0.5, -0.8
TURN_TAKING_ODDS, USUAL_TURNS, MOST_TURNS = 3.0, 2.0, 6.0
"""Two people take turns, whereas one person's moods follow each other once or twice."""
MEAN_REMOVED = 0.45
"""How much of a recording's mean embedding is subtracted for the finer clustering."""
SHORT_CHUNK_BIAS = 1.0
"""The bias that all short chunks share, whoever speaks."""
REPEAT_DISTANCE = 0.5
"""Within this mean squared distance, two chunks are one sound played twice. Two utterances are 2 apart."""


@dataclass(frozen=True)
class ClusteringInput:
    """A row for each chunk, in order of time."""

    vectors: Doubles
    between: Doubles
    """The between-speaker variance of each dimension."""
    seconds: Doubles
    """The length of the speech that was embedded; 0 for a chunk without an embedding."""
    pauses_s: Doubles
    agreements: Doubles
    """The segmentation network's log odds that the speaker stays the same across the pause before it."""
    repeats: Doubles
    """How often its audio occurs, as in a jingle or a loop. All the copies together weigh as much as one."""

    @cached_property
    def bias_variance(self) -> Doubles:
        """A variance that short chunks share. Without it, a long recording's would pass for a speaker."""
        brevity = 1 / self.seconds.clip(SHORTEST_EMBEDDED_S, USUAL_CHUNK_S) - 1 / USUAL_CHUNK_S
        return np.asarray(SHORT_CHUNK_BIAS * brevity**2)

    @cached_property
    def weights(self) -> Doubles:
        return np.maximum(self.seconds / USUAL_CHUNK_S, 1e-4)

    @cached_property
    def pooled_weights(self) -> Doubles:
        return self.weights / self.repeats

    def odds(self, known: Doubles, known_variance: Doubles, new: Doubles, new_variance: Doubles) -> Doubles:
        """The log odds that two noisy means are one speaker's, not two strangers'."""
        between, new_variance = BETWEEN_SHARE * self.between, new_variance[..., None]
        shrinkage = between / (between + known_variance[..., None])
        same, other = between * (1 - shrinkage) + new_variance, between + new_variance
        each = np.log(other / same) - (new - shrinkage * known) ** 2 / same + new**2 / other
        return np.asarray(EFFECTIVE_DIMENSIONS / 2 * each.mean(axis=-1))

    def partly_centred(self) -> "ClusteringInput":
        """Subtract part of the mean embedding, which holds what all chunks share: language, say, or room."""
        mean = np.einsum("p,pd->d", self.seconds, self.vectors) / (self.seconds.sum() + 3)
        vectors = (self.vectors - MEAN_REMOVED * mean) * (self.seconds > 0)[:, None]
        return replace(self, vectors=length_normalize(vectors, self.between))

    def pooled(self, posteriors: Doubles) -> tuple[Doubles, Doubles]:
        """Each speaker's weighted sum of vectors, and its weight."""
        weighted = posteriors * self.pooled_weights[:, None]
        return np.einsum("pv,pd->vd", weighted, self.vectors), weighted.sum(axis=0)


def count_repeats(vectors: Doubles) -> Doubles:
    """Beyond MAX_SEED_CHUNKS this is an estimate. The sample is random, since a stride could match a loop."""
    from scipy.spatial.distance import cdist

    drawn = np.random.default_rng(0).permutation(len(vectors))[:MAX_SEED_CHUNKS]
    parts = np.array_split(vectors, -(-len(vectors) // MAX_SEED_CHUNKS))
    limit = REPEAT_DISTANCE * vectors.shape[1]
    copies = np.concatenate(
        [(cdist(part, vectors[drawn], "sqeuclidean") < limit).sum(axis=1) for part in parts]
    )
    copies[drawn] -= 1
    return np.asarray(1 + copies * len(vectors) / len(drawn))


def cluster(evidence: ClusteringInput, caution: float = 0, count: int = 0) -> Doubles:
    """[chunks, speakers]: the probability that each chunk belongs to each speaker."""
    posteriors = _initial_clusters(evidence, count)
    for _ in range(2):
        posteriors = _reassign(evidence, _reassign(evidence, posteriors, count), count)
        posteriors = _merge_clusters(evidence, posteriors, caution, count)
    return _reassign(evidence, posteriors, count)


def _initial_clusters(evidence: ClusteringInput, count: int) -> Doubles:
    """Ward linkage into more clusters than there are likely to be speakers."""
    from scipy.cluster.hierarchy import fcluster, linkage

    chosen = np.flatnonzero(evidence.seconds > SHORTEST_SEED_S)
    if len(chosen) < count:
        chosen = np.flatnonzero(evidence.seconds)
    if len(chosen) < 2 or count == 1:
        return np.ones((len(evidence.seconds), 1))
    chosen = chosen[:: -(-len(chosen) // MAX_SEED_CHUNKS)]
    groups = max(2, 2 * count, min(len(chosen) // 2, 12 + len(chosen) // 20))
    scaled = evidence.vectors[chosen] * np.sqrt(evidence.between / (evidence.between + 1))
    labels = fcluster(linkage(scaled, "ward"), groups, "maxclust") - 1
    posteriors = np.zeros((len(evidence.seconds), labels.max() + 1))
    posteriors[chosen, labels] = 1
    return posteriors


def _reassign(evidence: ClusteringInput, posteriors: Doubles, count: int) -> Doubles:
    """Score each chunk against each speaker's other chunks. A speaker who wins no chunk is dropped."""
    if posteriors.shape[1] == 1:
        return np.ones_like(posteriors)
    sums, totals = evidence.pooled(posteriors)
    odds = np.empty_like(posteriors)
    for speaker, own in enumerate(posteriors.T * evidence.pooled_weights):
        rest = np.maximum(totals[speaker] - own, 1e-6)
        means = (sums[speaker] - own[:, None] * evidence.vectors) / rest[:, None]
        odds[:, speaker] = evidence.odds(
            means, 1 / rest + STYLE_VARIANCE, evidence.vectors, 1 / evidence.weights
        )
    probabilities = _forward_backward(evidence, odds, np.sqrt(totals) / np.sqrt(totals).sum())
    winners = np.unique(probabilities.argmax(axis=1))
    if len(winners) < min(count, posteriors.shape[1]):
        return np.where(posteriors.any(axis=1, keepdims=True), posteriors, probabilities)
    return np.asarray(probabilities[:, winners] / probabilities[:, winners].sum(axis=1, keepdims=True))


def _forward_backward(evidence: ClusteringInput, odds: Doubles, prior: Doubles) -> Doubles:
    """The posteriors of an HMM in which a speaker tends to go on, most of all across a short pause."""
    pauses = np.log(np.minimum(evidence.pauses_s, 1) + 0.1)
    stay = 1 / (1 + np.exp(-STAY_ODDS - STAY_PER_AGREEMENT * evidence.agreements - STAY_PER_PAUSE * pauses))
    likelihoods = np.exp(odds - odds.max(axis=1, keepdims=True)) + 1e-30
    forward, backward, previous = np.empty_like(likelihoods), np.ones_like(likelihoods), prior
    for index in range(len(likelihoods)):
        probabilities = likelihoods[index] * (stay[index] * previous + (1 - stay[index]) * prior)
        previous = forward[index] = probabilities / probabilities.sum()
    for index in range(len(likelihoods) - 1, 0, -1):
        probabilities = likelihoods[index] * backward[index]
        probabilities = stay[index] * probabilities + (1 - stay[index]) * (prior * probabilities).sum()
        backward[index - 1] = probabilities / probabilities.sum()
    both = forward * backward
    return np.asarray(both / both.sum(axis=1, keepdims=True))


def _merge_clusters(evidence: ClusteringInput, posteriors: Doubles, caution: float, count: int) -> Doubles:
    """Merge the most similar clusters while they seem to be one speaker, or there are more than `count`."""
    sums, totals = evidence.pooled(posteriors)
    biases = np.einsum("pv,p->v", posteriors, evidence.pooled_weights * evidence.bias_variance)
    while len(totals) > max(count, 1):
        means, variances = sums / totals[:, None], np.maximum(biases, 1) / totals + STYLE_VARIANCE
        odds = evidence.odds(means[:, None], variances[:, None], means, variances)
        smaller, larger = np.minimum(totals[:, None], totals), np.maximum(totals[:, None], totals)
        odds += IMBALANCE_ODDS * np.log(larger / smaller)
        odds += LONE_CHUNK_ODDS * (1 - smaller / larger) / np.maximum(smaller, 1) ** 2
        speakers, turns = posteriors.argmax(axis=1), np.zeros_like(odds)
        np.add.at(turns, (speakers[:-1], speakers[1:]), 1 / evidence.repeats[1:])
        odds -= TURN_TAKING_ODDS * np.log(np.clip(turns + turns.T, 1, MOST_TURNS) / USUAL_TURNS)
        np.fill_diagonal(odds, -np.inf)
        if not count and odds.max() + SAME_SPEAKER_ODDS < caution:
            break
        kept, gone = sorted(divmod(int(odds.argmax()), len(totals)))
        sums, totals, biases = (_merge_rows(each, kept, gone) for each in (sums, totals, biases))
        posteriors = _merge_rows(posteriors.T, kept, gone).T
    return posteriors


def _merge_rows(by_speaker: Doubles, kept: int, gone: int) -> Doubles:
    by_speaker[kept] += by_speaker[gone]
    return np.delete(by_speaker, gone, 0)
