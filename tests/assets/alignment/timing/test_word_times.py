import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mosscap_resources.audio import pcm_buffer
from mosscap_resources.audio.reading.reader import AudioReader
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.records import Word


def summary(rows):
    return [(row.text, row.rejected) for row in rows]


def hiss(seconds, level):
    return level * np.random.default_rng(0).standard_normal(round(seconds * 16_000))


def assert_cuts_are_sound(rows, recording):
    times = [time for row in rows for time in (row.cut_start_s, row.start_s, row.end_s, row.cut_end_s)]
    assert times == sorted(times)
    assert times[0] >= 0
    assert times[-1] <= recording.info.duration_s
    assert max(row.cut_end_s - row.cut_start_s for row in rows) <= 30


@pytest.mark.parametrize("pause_s", [0.3, 0.5, 1.4, 2.5, 9.0])
@pytest.mark.parametrize("room_tone", [0.0, 0.003])
def test_a_pause_is_measured_on_the_waveform(studio, pause_s, room_tone):
    wave = studio.wave(0.5, "It was late.", pause_s, "Nobody came home.", 0.5)
    recording = studio.record(wave + hiss(len(wave) / 16_000, room_tone))
    rows = studio.align(recording)
    assert summary(rows) == [("It was late.", None), ("Nobody came home.", None)]
    assert rows[0].start_s == pytest.approx(0.5, abs=0.03)
    assert rows[0].pause_after_s == pytest.approx(pause_s, abs=0.04)
    assert rows[1].pause_after_s is None
    assert_cuts_are_sound(rows, recording)


def test_a_silence_inside_a_sentence_is_stored_and_only_a_long_one_splits_it(studio):
    recording = studio.record("we went", 0.3, "down to", 1.2, "the sea", 2.5, "at last.")
    first, second = studio.align(recording)
    assert (first.text, first.ends_sentence, second.ends_sentence) == ("we went down to the sea", False, True)
    assert [first.text[: pause.offset] for pause in first.pauses] == ["we went", "we went down to"]
    assert [pause.duration_s for pause in first.pauses] == pytest.approx([0.3, 1.2], abs=0.04)
    assert first.pauses[1].start_s == pytest.approx(1.58, abs=0.04)
    assert first.syllables_per_s == pytest.approx(6 / (6 * 0.32 + 0.3), rel=0.05)
    assert len(studio.align(recording, split_silence_s=0.5)) == 3


def test_a_loud_sound_inside_a_sentence_still_ends_the_row(studio):
    wave = studio.wave(1.0, "It was late", 0.12, hiss(0.3, 0.2), 0.3, "when we came.")
    first, bang, _ = studio.align(studio.record(wave + hiss(len(wave) / 16_000, 0.0003)))
    assert (first.pause_after_s, first.pauses, first.ends_sentence) == (None, (), False)
    assert (bang.rejected, bang.end_s - bang.start_s) == ("not_speech", pytest.approx(0.3, abs=0.05))


def test_room_noise_beside_quiet_speech_is_no_loud_sound(studio):
    wave = studio.wave(2.0, "It was late.", 2.0)
    noisy = wave + hiss(len(wave) / 16_000, wave.std() / 1.5)
    assert [row.text for row in studio.align(studio.record(noisy))] == ["It was late."]


def test_sentences_with_no_gap_cannot_be_cut_apart(studio):
    rows = studio.align(studio.record("Stop it. Go now.", 0.4, "Thank you."))
    assert [row.clean_cut_after for row in rows] == [False, True, True]


def test_an_overlong_sentence_splits_at_its_best_pause(studio):
    clause = "one two three four five six " * 3
    recording = studio.record(clause, 0.2, clause, 0.45, clause, 0.2, clause)
    first, second = studio.align(recording)
    assert first.pause_after_s == pytest.approx(0.45, abs=0.04)
    assert first.text == second.text == (clause * 2).strip()


def add_full_stop(words, seconds):
    return [*words[:-1], replace(words[-1], text=words[-1].text.rstrip(".") + ".")] if words else words


@pytest.mark.parametrize("gap_s", [0.0, 0.25, 1.0])
def test_window_seams_leave_no_trace(studio, gap_s):
    studio.mishear = add_full_stop
    head, tail = "The long grey road ran down past", "nine old mills to a quiet little town."
    recording = studio.record(*[head, min(gap_s * 1.3, 0.4), tail, gap_s] * 45)
    rows = studio.align(recording)
    assert summary(rows) == [(f"{head} {tail}", None)] * 45
    assert [row.pause_after_s for row in rows[:-1]] == pytest.approx([gap_s] * 44, abs=0.04)
    assert_cuts_are_sound(rows, recording)


def test_long_silences_are_not_sent_to_the_model(studio):
    studio.align(studio.record(20.0, "Hello there.", 40.0, "Good night.", 20.0))
    assert 1 < sum(map(sum, studio.calls)) < 3


def test_silence_needs_no_model(studio):
    assert studio.align(studio.record(5.0)).reason == "no_speech"
    assert studio.calls == []


def test_words_heard_in_silence_are_dropped(studio):
    studio.mishear = lambda words, _: [*words[:2], Word("Thanks.", 1.55, 1.65, 0.9), *words[2:]]
    rows = studio.align(studio.record("Hello there.", 1.9, "Good night."))
    assert summary(rows) == [("Hello there.", None), ("Good night.", None)]


def test_recordings_share_a_batch_without_changing_each_other(studio):
    recordings = [
        studio.record("First one.", 0.7, "And more."),
        studio.record(3.0),
        studio.record("Second take."),
    ]
    together = studio.align_all(recordings)
    assert [len(call) for call in studio.calls] == [2]
    assert sum(studio.progress) == pytest.approx(sum(recording.info.duration_s for recording in recordings))
    assert [len(rows) for rows in together[::2]] == [2, 1]
    assert together[::2] == [studio.align(recording) for recording in recordings[::2]]


def test_a_long_recording_is_decoded_once_and_leaves_no_file(studio, monkeypatch):
    monkeypatch.setattr(pcm_buffer, "HELD_IN_MEMORY_S", 1)
    recording, decodes, blocks = studio.record("It was late.", 3.0, "Nobody came."), [], AudioReader.blocks
    monkeypatch.setattr(AudioReader, "blocks", lambda reader: decodes.append(1) or blocks(reader))
    rows = studio.align(recording, recheck="all")
    assert [row.recheck_wer for row in rows] == [0, 0]
    assert len(decodes) == 1 and len(list(studio.folder.iterdir())) == 1


def test_one_recordings_failure_spares_the_rest(studio):
    def fail_on_poison(words, _):
        if words[0].text == "Poison":
            raise ValueError("odd input")
        return words

    studio.mishear = fail_on_poison
    recordings = [studio.record(text) for text in ("Poison pill.", "Gone away.", "All fine.")]
    (studio.folder / "1.wav").unlink()
    poisoned, gone, fine = studio.align_all(recordings)
    assert poisoned.reason == "alignment_failed"
    assert isinstance(gone, BadRecording)
    assert summary(fine) == [("All fine.", None)]


def test_a_broken_model_stops_the_run_and_blames_no_recording(studio):
    def fail(*_):
        raise MosscapError("no weights")

    studio.mishear = fail
    with pytest.raises(MosscapError, match="no weights"):
        studio.align(studio.record("All fine."))


SKIPPED = "Then we all walked home."


@pytest.mark.parametrize("gap_s", [0.0, 0.4])
def test_skipped_speech_is_transcribed_again(studio, gap_s):
    studio.mishear = lambda words, seconds: [w for w in words if seconds < 3 or w.text not in SKIPPED.split()]
    rows = studio.align(studio.record("It was late.", gap_s, SKIPPED, gap_s, "Nobody came."))
    assert summary(rows) == [("It was late.", None), (SKIPPED, None), ("Nobody came.", None)]


def test_speech_that_stays_skipped_is_a_rejected_row_and_never_a_pause(studio):
    studio.mishear = lambda words, _: [word for word in words if word.text not in SKIPPED.split()]
    rows = studio.align(studio.record("It was late.", 0.4, SKIPPED, 0.4, "Nobody came."))
    assert summary(rows) == [("It was late.", None), ("", "untranscribed"), ("Nobody came.", None)]
    assert [row.pause_after_s for row in rows[:2]] == pytest.approx([0.4, 0.4], abs=0.04)


def test_a_skip_inside_a_phrase_rejects_the_phrase(studio):
    studio.mishear = lambda words, _: [word for word in words if word.text not in ("a", "b", "c", "d")]
    rows = studio.align(studio.record("Listen now,", 0.3, "we a b c d went."))
    assert summary(rows) == [("Listen now,", None), ("we went.", "untranscribed")]


@pytest.mark.parametrize(
    ("level", "seconds", "is_pause"), [(0.2, 0.3, False), (0.015, 1.2, False), (0.01, 0.4, True)]
)
def test_a_pause_holds_a_breath_but_no_bang_or_lasting_sound(studio, level, seconds, is_pause):
    wave = studio.wave(1.0, "It was late.", 0.12, hiss(seconds, level), 0.3, "Nobody came.")
    first, *between, _ = studio.align(studio.record(wave + hiss(len(wave) / 16_000, 0.0003)))
    assert (first.pause_after_s is not None) == is_pause
    assert [row.rejected for row in between] == ["not_speech"] * (level > 0.1)
    assert is_pause or first.cut_end_s <= 1.0 + 0.96 + 0.13


@pytest.mark.parametrize(("confidence", "kept"), [(0.95, True), (0.6, False)])
def test_speech_that_the_detector_misses_needs_a_sure_asr(studio, confidence, kept):
    studio.detect_only()
    studio.confidence = confidence
    wave = studio.wave(0.6, "Keep it", 0.1, "very", 0.1, "quiet.", 0.6)
    result = studio.align(studio.record(wave + hiss(len(wave) / 16_000, 0.001)))
    if kept:
        assert summary(result) == [("Keep it very quiet.", None)]
    else:
        assert result.reason == "no_speech"


@pytest.mark.parametrize(("tail_s", "reason"), [(0.0, "truncated"), (1.0, None)])
def test_a_truncated_files_broken_sentence_is_rejected(studio, tail_s, reason):
    recording = studio.record("It was late.", 0.5, "Nobody came.", tail_s)
    rows = studio.align(replace(recording, info=replace(recording.info, truncated=True)))
    assert [row.rejected for row in rows] == [None, reason]


def test_chinese_splits_at_its_own_marks_and_gains_no_spaces(studio):
    rows = studio.align(studio.record("你 好 吗？ 我 很 好。", 0.3, "用 USB 充电！", language="zh"))
    assert summary(rows) == [("你好吗？", None), ("我很好。", None), ("用USB充电！", None)]


@pytest.mark.parametrize(("language", "text"), [("de", "Мист видер nichts."), ("ja", "Fuko dori oku.")])
def test_text_in_another_script_is_rejected(studio, language, text):
    assert summary(studio.align(studio.record(text, language=language))) == [(text, "wrong_script")]


@pytest.mark.parametrize(
    ("recheck", "confidence", "wer"),
    [("doubtful", 0.99, None), ("doubtful", 0.75, 0.25), ("all", 0.99, 0.25), ("none", 0.75, None)],
)
def test_recheck_decodes_the_cut_again(studio, recheck, confidence, wer):
    studio.confidence = confidence
    studio.mishear = lambda words, _: words if len(studio.calls) == 1 else words[1:]
    (row,) = studio.align(studio.record("We all went home."), recheck=recheck)
    assert row.recheck_wer == wer


def test_a_long_recording_is_streamed(studio, monkeypatch):
    passage = ["The long grey road ran down to town.", 0.8, "Nobody came.", 8.0]
    short, long = studio.record(*passage * 10), studio.record(*passage * 50)
    held = studio.align(short)
    monkeypatch.setattr(pcm_buffer, "HELD_IN_MEMORY_S", 1)
    assert len(held) == 20 and studio.align(short) == held

    tracemalloc.start()
    rows = studio.align(long)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(rows) == 100
    assert all(left.cut_end_s <= right.cut_start_s for left, right in pairwise(rows))
    assert peak_bytes < long.info.duration_s * 16_000 * 4 / 2


def test_a_filler_that_the_asr_passed_over_is_written(studio):
    studio.mishear = lambda words, seconds: [word for word in words if seconds < 1.5 or word.text != "Um"]
    rows = studio.align(studio.record("It was late.", 0.5, "Um", 0.3, "nobody came."))
    assert summary(rows) == [("It was late.", None), ("Um nobody came.", None)]


def test_a_recording_that_the_asr_is_unsure_of_throughout_is_rejected(studio):
    studio.mishear = lambda words, _: [
        replace(w, confidence=0.9 if w.text == "Hukko." else 0.5) for w in words
    ]
    rows = studio.align(studio.record("Hukko.", 0.5, "Doryo ko nita sur diba ra hakaran."))
    assert [row.rejected for row in rows] == ["unintelligible"] * 2


def test_a_word_guessed_after_the_speech_stops_is_dropped(studio):
    studio.mishear = lambda words, _: [*words, Word("the", words[-1].start_s + 0.16, words[-1].end_s, 0.5)]
    (row,) = studio.align(studio.record("an example of fine typography"))
    assert row.text == "an example of fine typography"


def test_a_long_run_of_gapless_sentences_is_cut_at_a_pause_inside_one(studio):
    run_on = "The long grey road ran down to town. " * 7
    rows = studio.align(studio.record(run_on, "And then,", 0.3, "at last. ", run_on))
    assert [row.text for row in rows[:-1] if row.clean_cut_after] == ["And then,"]


def test_an_unsure_short_word_before_a_pause_is_kept(studio):
    studio.confidence = 0.7
    (row,) = studio.align(studio.record("eat the morning dew", 0.4, "by the grave."), recheck="none")
    assert row.text == "eat the morning dew by the grave."


def test_a_word_that_the_detector_dropped_is_no_pause(studio):
    studio.detect_only((0.3, 0.66), (1.3, 1.9))
    (row,) = studio.align(studio.record(0.3, "The old surface is slick.", 0.3))
    assert (row.text, row.rejected) == ("The old surface is slick.", None)


@pytest.mark.parametrize(("confidence", "believed"), [(0.0, False), (None, True)])
def test_a_confidence_of_zero_is_low_and_none_is_not(studio, confidence, believed):
    studio.confidence = confidence
    (row,) = studio.align(studio.record("one two three four five six seven eight."))
    assert row.rejected == (None if believed else "unintelligible")

    studio.mishear = lambda words, seconds: [w for w in words if seconds < 3 or w.text not in SKIPPED.split()]
    rows = studio.align(studio.record("It was late.", 0.4, SKIPPED, 0.4, "Nobody came."))
    assert (rows[1].text == SKIPPED) == believed

    studio.mishear = lambda words, _: [
        *words,
        Word("the", words[-1].start_s + 0.16, words[-1].end_s, confidence),
    ]
    (row,) = studio.align(studio.record("an example of fine typography"), recheck="none")
    assert row.text.endswith("the") == believed


@pytest.mark.parametrize(("lost_s", "reason"), [(0.0, None), (0.15, "truncated")])
def test_a_file_that_ends_inside_a_word_loses_that_sentence_and_a_tight_one_does_not(studio, lost_s, reason):
    wave = studio.wave(0.5, "It was late.", 0.5, "Nobody came home.")
    wave = wave[: len(wave) - round(lost_s * 16_000)]
    rows = studio.align(studio.record(wave + hiss(len(wave) / 16_000, 0.001)))
    assert [row.rejected for row in rows] == [None, reason]


def test_what_runs_into_a_broken_sentence_is_cut_free_at_a_pause(studio):
    wave = studio.wave(0.5, "We all went home,", 0.3, "at last. Nobody", 0.8, "came there.")[:-2400]
    rows = studio.align(studio.record(wave + hiss(len(wave) / 16_000, 0.001)))
    assert summary(rows) == [
        ("We all went home,", None),
        ("at last.", None),
        ("Nobody came there.", "truncated"),
    ]
    assert rows[0].clean_cut_after


def test_a_clip_with_no_words_at_first_is_heard_again_between_silences(studio):
    studio.mishear = lambda words, seconds: words if seconds > 1.5 else []
    [row] = studio.align(studio.record("It was very late."))
    assert (row.text, row.rejected) == ("It was very late.", None)
    assert (row.start_s, row.end_s) == pytest.approx((0, 1.28), abs=0.04)
