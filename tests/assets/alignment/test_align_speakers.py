from dataclasses import replace

from mosscap_assets.alignment import aligner
from mosscap_resources.diarization.diarizer import Diarization
from mosscap_resources.records import Span, Turn, Word

TALK = ("are you coming with us", 0.3, "not this time thanks")


def voices(rows):
    return [(row.text, row.speaker, row.rejected) for row in rows]


def test_a_change_of_voice_ends_a_sentence_at_the_nearest_pause(studio):
    studio.turns = [Turn(0.0, 1.35, "voice-1"), Turn(1.35, 3.2, "voice-2")]
    assert voices(studio.align(studio.record(*TALK))) == [
        (TALK[0], "voice-1", None),
        (TALK[2], "voice-2", None),
    ]


def test_given_turns_win_over_a_speaker_which_wins_over_detection(studio):
    studio.turns = [Turn(0.0, 1.0, "voice-1"), Turn(1.0, 3.2, "voice-2")]
    turns = (Turn(0.0, 1.6, "ann"), Turn(1.9, 3.2, "bob"))
    assert [row.speaker for row in studio.align(studio.record(*TALK, turns=turns, speaker="cy"))] == [
        "ann",
        "bob",
    ]
    assert [row.speaker for row in studio.align(studio.record(*TALK, speaker="cy"))] == ["cy"]


def test_the_asrs_speakers_win_over_detection(studio):
    studio.turns = [Turn(0.0, 3.2, "voice-1")]
    studio.mishear = lambda words, _: [
        replace(word, speaker="a" if word.start_s < 1.7 else "b") for word in words
    ]
    first, second = studio.align(studio.record(*TALK))
    assert (first.text, second.text) == TALK[::2]
    assert first.speaker != second.speaker


def test_supplied_words_keep_their_speakers(studio):
    words = [
        Word(text, None, None, speaker=name)
        for name, line in (("ann", TALK[0]), ("bob", TALK[2]))
        for text in line.split()
    ]
    rows = studio.align(studio.record(*TALK, words=tuple(words)))
    assert voices(rows) == [(TALK[0], "ann", None), (TALK[2], "bob", None)]


def test_overlapping_speech_is_rejected(studio):
    rows = studio.align(studio.record(*TALK, turns=(Turn(0.0, 3.2, "ann"), Turn(2.3, 2.7, "bob"))))
    assert voices(rows) == [(TALK[0], "ann", None), (TALK[2], "ann", "overlap")]


def test_voices_that_change_without_a_gap_cannot_be_cut_apart(studio):
    turns = (Turn(0.0, 1.6, "ann"), Turn(1.6, 2.9, "bob"))
    rows = studio.align(studio.record(TALK[0], TALK[2], turns=turns))
    assert [(row.speaker, row.clean_cut_after) for row in rows] == [("ann", False), ("bob", True)]


def test_speech_outside_the_given_turns_is_nobodys(studio):
    rows = studio.align(studio.record(TALK[0], 2.0, TALK[2], turns=(Turn(0.0, 1.6, "ann"),)))
    assert [row.rejected for row in rows] == [None, "unknown_speaker"]


def test_the_asrs_speaker_labels_hold_only_within_a_window(studio):
    studio.mishear = lambda words, _: [replace(word, speaker="0") for word in words]
    monologue = ["The long grey road ran down to the sea.", 0.3] * 12
    rows = studio.align(studio.record(*monologue, 3.0, "Who said that?"))
    assert [row.speaker for row in rows] == ["voice-1"] * 12 + ["voice-2"]


def test_a_brief_change_of_detected_voice_inside_a_sentence_is_not_believed(studio):
    recording = studio.record("are you coming", 0.3, "with us", 0.3, "to the sea?", 0.3, "Not now.")
    edges = (0.0, 1.1, 2.05, 3.3, 4.2)
    studio.turns = [Turn(*edges[n : n + 2], f"voice-{n % 2 + 1}") for n in range(4)]
    assert [row.speaker for row in studio.align(recording)] == ["voice-1", "voice-2"]
    assert len(studio.align(replace(recording, turns=tuple(studio.turns)))) == 4


def test_a_doubt_about_the_voice_is_noted_between_sentences_and_the_voiceprint_once(studio):
    studio.turns, studio.prints = [Turn(0.0, 5.0, "voice-1")], {"voice-1": [0.6, 0.8]}
    studio.doubts = [Span(2.3, 2.6)]
    rows = studio.align(studio.record("It was late.", 0.4, "We went home.", 0.4, "So did I."))
    assert [row.voice_in_doubt_after for row in rows] == [False, True, False]
    assert [row.voiceprint for row in rows] == [(0.6, 0.8), None, None]


def test_fast_talk_that_another_voice_breaks_into_is_cut_free_at_a_pause(studio):
    turns = (Turn(0.0, 3.18, "ann"), Turn(3.18, 5.5, "bob"))
    recording = studio.record(
        "It was late. We all went home,", 0.3, "at last. Did you?", 0.3, "Good.", turns=turns
    )
    assert [(row.text, row.clean_cut_after) for row in studio.align(recording)] == [
        ("It was late.", False),
        ("We all went home,", True),
        ("at last.", False),
        ("Did you?", True),
        ("Good.", True),
    ]


def test_a_manifests_number_of_speakers_reaches_the_clustering(studio):
    counts = []
    studio.monkeypatch.setattr(aligner, "diarize", lambda *given: counts.append(given[2]) or Diarization())
    studio.align(studio.record(*TALK, speaker_count=3))
    studio.align(studio.record(*TALK))
    assert counts == [3, 0]
