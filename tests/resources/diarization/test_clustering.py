"""Segments to turns, with made-up voices."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster import hierarchy

from mosscap_resources.diarization import clustering, linking
from mosscap_resources.diarization.chunks import embed_chunks, find_chunks
from mosscap_resources.diarization.diarizer import Utterance, diarize
from mosscap_resources.diarization.embedding import SpeakerEmbedder
from mosscap_resources.diarization.segmentation import AUDIO_FRAME, FRAME_S
from mosscap_resources.diarization.segments import Segment
from mosscap_resources.inference.client import completed
from mosscap_resources.records import Span
from tests.inference import finish

SIZE, BETWEEN = 96, 3.0
SHOUT = 0.5
"""Added to a voice's number, this moves a segment well away from that voice."""


def embed(waves):
    """A segment's samples spell out its voice and its own number."""
    vectors = []
    for voice, number in (wave[:2] for wave in waves):
        own = np.random.default_rng(int(voice)).normal(size=SIZE) * BETWEEN**0.5
        noise = np.random.default_rng(10_000 + int(number)).normal(size=SIZE)
        vectors.append(own + noise * (1.5 if voice % 1 else 0.8))
    return np.array(vectors)


def segment(start, frames, voice=7, number=0, local_speakers=0, overlaps=()):
    audio = np.zeros(frames - sum(stop - first for first, stop in overlaps), AUDIO_FRAME)
    audio["samples"][:, :2] = voice, number
    heard = {number // 4: frames * np.eye(3, dtype=np.float32)[local_speakers]}
    return Segment(start, start + frames, audio, heard, list(overlaps))


def voices_of(segments, embedder, **settings):
    as_job = embedder._replace(embed=lambda waves: completed(embedder.embed(waves)))
    return diarize(finish(embed_chunks(find_chunks(segments), as_job)), **settings)


def found(voices, overlaps=None, **settings):
    """Two seconds each, half a second apart. The segmentation network takes them all for one voice."""
    segments = (
        segment(n * 150, 120, voice, n, overlaps=[(n * 150 + 90, n * 150 + 120)] * (n == overlaps))
        for n, voice in enumerate(voices)
    )
    return voices_of(segments, SpeakerEmbedder(embed, np.full(SIZE, BETWEEN)), **settings)


def sentence(number, frames=120, is_question=False):
    return Utterance([Span(number * 150 * FRAME_S, (number * 150 + frames) * FRAME_S)], is_question)


def labels(voices):
    return [int(turn.speaker.removeprefix("voice-")) for turn in voices.turns]


def test_voices_the_network_confused_are_told_apart_and_keep_their_labels():
    assert labels(found([7, 7, 8, 7, 9, 9, 8, 8])) == [1, 2, 1, 3, 2]


@pytest.mark.parametrize("count", [1, 2, 3, 64, 65, 400])
def test_one_reader_is_one_turn(count):
    voices = found([7] * count)
    [turn] = voices.turns
    assert turn.end_s == pytest.approx((count * 150 - 30) * FRAME_S, abs=0.03)
    assert len(voices.uncertain_gaps) <= count // 50


@pytest.mark.parametrize("most", [1500, 100])
@pytest.mark.parametrize(("takes", "expected"), [([7] * 20, [1]), ([7] * 10 + [8] * 10, [1, 2] * 15)])
def test_audio_that_is_played_again_and_again_makes_no_more_voices(monkeypatch, most, takes, expected):
    monkeypatch.setattr(clustering, "MAX_SEED_CHUNKS", most)
    # Shouts are the chunks that lie farthest from their voice.
    segments = (
        segment(n * 150, 120, voice + SHOUT * (n % 4 == 0), n % 20) for n, voice in enumerate(takes * 15)
    )
    assert labels(voices_of(segments, SpeakerEmbedder(embed, np.full(SIZE, BETWEEN)))) == expected


def test_a_voice_that_returns_after_many_others_keeps_its_label():
    order = [voice for voice in (*range(15), 0) for _ in range(20)]
    assert labels(found(order)) == [*range(1, 16), 1]


def test_a_shout_is_no_new_person():
    assert labels(found([7] * 10 + [7 + SHOUT] + [7] * 10 + [8] * 5)) == [1, 2]


def test_a_sound_without_words_is_nobody():
    talk = [7, 7, 30, 30, 7, 7]
    sentences = [sentence(n) for n in (0, 1, 4, 5)]
    assert (labels(found(talk)), labels(found(talk, sentences=sentences))) == ([1, 2, 1], [1, 1])


@pytest.mark.parametrize(("other", "doubts"), [(8, [2]), (7, [])], ids=["conversation", "monologue"])
def test_a_reply_too_short_to_tell_is_in_doubt_where_people_take_turns(other, doubts):
    talk = [7, 7, 7, other, other, 7, 7, other, other]
    segments = [segment(n * 150, 15 if n == 2 else 120, voice, n) for n, voice in enumerate(talk)]
    sentences = [sentence(n, 15 if n == 2 else 120, is_question=n == 1) for n in range(len(talk))]
    voices = voices_of(segments, SpeakerEmbedder(embed, np.full(SIZE, BETWEEN)), sentences=sentences)
    before = [round(gap.end_s / FRAME_S / 150) for gap in voices.uncertain_gaps]
    assert [n for n in before if talk[n] == talk[n - 1]] == doubts


def test_a_given_count_is_kept_to():
    talk = [7, 7, 8, 8, 9, 9] * 3
    assert [len(set(labels(found(talk, count=count)))) for count in (1, 2, 3, 4)] == [1, 2, 3, 4]
    assert labels(found([7], count=2)) == [1]


def test_two_people_under_one_label_have_a_doubt_between_them():
    voices = found([7, 7, 7, 8, 8, 8, 9, 9, 9], count=2)
    gaps = {turn.start_s for turn in voices.turns} | {
        round(doubt.end_s, 3) for doubt in voices.uncertain_gaps
    }
    assert sorted(gaps) == pytest.approx([0, 450 * FRAME_S, 900 * FRAME_S], abs=0.03)


def test_no_more_than_a_sample_is_compared_pair_by_pair(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_SEED_CHUNKS", 50)
    sizes, linkage = [], hierarchy.linkage
    monkeypatch.setattr(
        hierarchy, "linkage", lambda rows, *how: sizes.append(len(rows)) or linkage(rows, *how)
    )
    assert labels(found([7, 7, 7, 8, 8] * 80)) == [1, 2] * 80
    assert max(sizes) <= 50


@pytest.mark.parametrize("voices", [[7], [7, 7], [7, 8]])
def test_overlap_becomes_two_voices_at_once(voices):
    turns = found(voices, overlaps=0).turns
    [(one, other)] = [pair for pair in combinations(turns, 2) if pair[0].end_s > pair[1].start_s]
    assert (one.speaker, other.speaker) == ("voice-1", "voice-2")
    assert other.start_s == pytest.approx(90 * FRAME_S, abs=0.03)


def test_a_segment_that_is_all_overlap_has_two_voices():
    voices = voices_of([segment(0, 100, overlaps=[(0, 100)])], SpeakerEmbedder(embed, np.ones(SIZE)))
    assert labels(voices) == [1, 2] and not voices.embeddings


def test_no_speech_gives_no_turns():
    assert found([]).turns == []


def test_chunks_end_at_a_long_pause_at_another_voice_and_before_they_grow_long():
    segments = [segment(0, 40), segment(46, 40), segment(130, 40), segment(176, 40, local_speakers=1)]
    segments += [
        segment(300, 70),
        segment(376, 70),
        segment(456, 70),
        segment(600, 300, overlaps=[(740, 760)]),
    ]
    chunks = list(find_chunks(segments))
    assert [(chunk.start, chunk.end, len(chunk.audio)) for chunk in chunks] == [
        (0, 86, 80), (130, 170, 40), (176, 216, 40), (300, 446, 140), (456, 526, 70),
        (600, 750, 140), (750, 900, 140),
    ]  # fmt: skip
    assert [chunk.overlaps for chunk in chunks[-2:]] == [[(740, 750)], [(750, 760)]]


@pytest.mark.parametrize("most", [4000, 12])
def test_a_host_is_matched_across_recordings_and_the_guests_are_not(monkeypatch, most):
    monkeypatch.setattr(linking, "MAX_AT_ONCE", most)
    embeddings = [each for guest in range(8) for each in found([50] * 4 + [guest] * 4).embeddings.values()]
    people = linking.link_speakers(np.array(embeddings))
    assert set(people[::2]) == {0} and people[1::2] == list(range(1, 16, 2))


def test_the_short_segments_of_a_long_reading_put_no_gaps_in_doubt():
    lean = np.random.default_rng(1).normal(size=SIZE) * 0.7

    def leaning(waves):
        is_short, vectors = np.array([[len(wave) < 16_000] for wave in waves]), embed(waves)
        return np.where(is_short, 0.7 * vectors + lean, vectors)

    segments = (segment(n * 150, 25 + n % 25 if n % 6 == 0 else 120, number=n) for n in range(600))
    voices = voices_of(segments, SpeakerEmbedder(leaning, np.full(SIZE, BETWEEN)))
    assert len(voices.embeddings) == 1 and len(voices.uncertain_gaps) <= 12
