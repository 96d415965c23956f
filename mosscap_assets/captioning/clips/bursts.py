"""Gives each detected burst to the sentence that it precedes, or keeps it out of every clip."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

import polars as pl

from mosscap_assets.alignment.sentence import LEAD_S, TAIL_S
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.captioning.sentence_table import SentenceRow, rows_of
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.base import OTHER, OUTBURSTS, SoundEvent
from mosscap_resources.scorers.burst_boundaries import REACH_S, merge_sounds

LONGEST_WAIT_S = 1.5
"""From a burst to its words. The grammar has no pause there, so a longer silence would go unwritten."""
_TURN_OVER_S = 2.0
_TOUCHING_S = 0.3
_ROOM_TO_CUT_S = 0.05
_SPELT_LAUGH = re.compile(r"\b(?:h[aeio]h?[ ,-]*){2,}\b|\bha+h?\b|ха-?ха|哈哈", re.IGNORECASE)
_GRUNT = r"(?:[aeou]+h+m*|u+m+|h?m+|h[aeu]+h?|ahem|a+t?choo+)"
_ONLY_GRUNTS = re.compile(rf"(?:\W*\b(?:{_GRUNT}|a+r*g+h+)\b)+\W*", re.IGNORECASE)
_OPENS_WITH_GRUNT = re.compile(rf"^\W*{_GRUNT}\b", re.IGNORECASE)
_CLOSES_WITH_GRUNT = re.compile(rf"\b{_GRUNT}\W*$", re.IGNORECASE)

_CHANGED = (
    *("start_s", "end_s", "cut_start_s", "cut_end_s", "pause_after_s", "clean_cut_after"),
    *("voice_in_doubt_after", "burst", "located_burst", "rejected", "note_start_s", "note_end_s"),
)


def place_bursts(sentences: pl.DataFrame, lexicon: Lexicon, settings: CaptionSettings) -> pl.DataFrame:
    """The same rows, with cuts and pauses that take in each written burst and leave out every other.

    A row that is nothing but a burst moves to the end of its recording, where it parts no neighbours.
    """
    positions = sentences.select(
        pl.arg_where(pl.col("sounds").is_not_null().any().over("recording_id"))
    ).to_series()
    if positions.is_empty():
        return sentences
    rows = rows_of(sentences[positions])
    position_of = {id(row): position for row, position in zip(rows, positions, strict=True)}
    placed = [
        row
        for _, own in groupby(rows, lambda row: row.recording_id)
        for row in _BurstPlacer(list(own), lexicon, settings).placed()
    ]
    order = pl.int_range(sentences.height, eager=True).scatter(
        positions, [position_of[id(row)] for row in placed]
    )
    reordered = sentences[order]
    return reordered.with_columns(
        reordered[name].scatter(
            positions, pl.Series([getattr(row, name) for row in placed], dtype=reordered[name].dtype)
        )
        for name in _CHANGED
    )


class _BurstPlacer:
    def __init__(self, rows: list[SentenceRow], lexicon: Lexicon, settings: CaptionSettings) -> None:
        self._lexicon, self._settings = lexicon, settings
        self._sounds = merge_sounds([SoundEvent(**sound) for row in rows for sound in row.sounds or ()])
        self._ends = [sound.end_s for sound in self._sounds]
        self._spoken: list[SentenceRow] = []
        self._wordless: list[SentenceRow] = []
        for row in rows:
            if not self._is_only_burst(row):
                self._spoken.append(row)
                continue
            self._wordless.append(row)
            # A burst never sounds like speech, so the flag does not say whose it is. It still ends a clip.
            if self._spoken:
                self._spoken[-1].voice_in_doubt_after |= row.voice_in_doubt_after
        self._speakers = {row.speaker for row in self._spoken if row.text and not row.rejected}
        # Which row's tag or text mentions each burst is settled now, while rows have their measured edges.
        self._mentioned_in = {sound: row for row in self._spoken for sound in self._bursts_mentioned(row)}

    def placed(self) -> list[SentenceRow]:
        for sound, owner in self._mentioned_in.items():
            if self._has_note(owner.burst):
                owner.note_start_s, owner.note_end_s = sound.start_s, sound.end_s
        for before, row in zip([None, *self._spoken], [*self._spoken, None], strict=True):
            self._settle_gap(before, row)
        for row in self._spoken:
            self._settle_inside(row)
        for row in self._wordless:
            _reject(row)
            row.clean_cut_after = True
        return self._spoken + self._wordless

    def _between(self, start_s: float, end_s: float) -> list[SoundEvent]:
        found = []
        for index in range(bisect_left(self._ends, start_s + 1e-3), len(self._sounds)):
            if self._sounds[index].start_s >= end_s - 1e-3:
                break
            found.append(self._sounds[index])
        return found

    def _is_only_burst(self, row: SentenceRow) -> bool:
        kinds = {sound.kind for sound in self._between(row.start_s, row.end_s)}
        if not row.text:
            return bool(kinds) and OTHER not in kinds
        is_screamed = "scream" in kinds and not _ONLY_GRUNTS.fullmatch(row.text)
        return row.words_end_s <= row.words_start_s and row.start_s < row.end_s and not is_screamed

    def _has_note(self, label: str | None) -> bool:
        return self._settings.bursts != "off" and self._lexicon.burst_for_label(label) is not None

    def _bursts_mentioned(self, row: SentenceRow) -> Iterator[SoundEvent]:
        """Yields the bursts within a row that its tag or a "ha ha" mentions, or that its words may lie in."""
        own = self._bursts_within(row)
        yield from (sound for sound in own if sound.kind in OUTBURSTS and row.text)
        if self._has_note(row.burst):
            yield from own[:1]
        elif _SPELT_LAUGH.search(row.text):
            yield from (sound for sound in own if sound.kind == "laughter")

    def _settle_inside(self, row: SentenceRow) -> None:
        """A sentence may be sobbed or laughed through, and then has that note. A cough in it has no place."""
        for sound in self._between(row.start_s, row.end_s):
            owner = self._mentioned_in.get(sound)
            is_inside = sound.start_s < row.words_end_s and sound.end_s > row.words_start_s
            if sound.kind == OTHER or not (is_inside or owner is row):
                continue
            if sound.kind in OUTBURSTS or (
                sound.kind == "laughter" and not owner and self._has_note(sound.kind)
            ):
                if not (row.located_burst or self._has_note(row.burst)):
                    row.located_burst, row.note_start_s, row.note_end_s = sound.kind, None, None
                elif not owner and row.located_burst != sound.kind:
                    _reject(row)
            elif not owner:
                _reject(row)

    def _settle_gap(self, before: SentenceRow | None, row: SentenceRow | None) -> None:
        """Gives the last burst between two rows to the second if it can, and cuts around the others."""
        start_s = before.words_end_s if before else 0.0
        sounds = self._between(start_s, row.words_start_s if row else float("inf"))
        if all(sound.kind == OTHER for sound in sounds):
            return
        if before and before.overlaps(sounds[0]) and sounds[0] not in self._mentioned_in:
            _reject_if_transcribed(before, _CLOSES_WITH_GRUNT)
        if row and row.overlaps(sounds[-1]) and sounds[-1] not in self._mentioned_in:
            _reject_if_transcribed(row, _OPENS_WITH_GRUNT)

        if row and self._can_introduce(row, before, sounds):
            burst = sounds.pop()
            if before and self._mentioned_in.get(burst) is before:
                row.burst, before.burst = before.burst, None
                before.note_start_s = before.note_end_s = None
            elif burst not in self._mentioned_in:
                row.located_burst = burst.kind
            row.note_start_s, row.note_end_s = burst.start_s, burst.end_s
            _start_at(row, burst.start_s, sounds[-1].end_s if sounds else start_s)
            if before and not sounds:
                _end_at(before, start_s, burst.start_s)
                before.clean_cut_after = burst.start_s - start_s >= _ROOM_TO_CUT_S
                gap_was_scanned = row.words_start_s - start_s <= REACH_S
                before.pause_after_s = round(burst.start_s - start_s, 3) if gap_was_scanned else None
                return
        elif row:
            if row.words_start_s - sounds[-1].end_s < _ROOM_TO_CUT_S and sounds[-1].kind != OTHER:
                _reject(row)
            elif row.cut_start_s < sounds[-1].end_s:
                _start_at(row, row.words_start_s, sounds[-1].end_s)

        if before and self._mentioned_in.get(sounds[0]) is before:
            sounds = sounds[1:]
            start_s = before.end_s
        if before and sounds:
            if sounds[0].start_s - start_s < _ROOM_TO_CUT_S and sounds[0].kind != OTHER:
                _reject(before)
            elif before.cut_end_s > sounds[0].start_s:
                _end_at(before, start_s, sounds[0].start_s)
            before.pause_after_s, before.clean_cut_after = None, True

    def _can_introduce(self, row: SentenceRow, before: SentenceRow | None, sounds: list[SoundEvent]) -> bool:
        """Whether the last of a gap's sounds can be the note of the row that follows."""
        burst, owner = sounds[-1], self._mentioned_in.get(sounds[-1])
        if owner is row:
            return True
        if row.rejected or burst.kind == OTHER:
            return False
        if row.burst and (owner or self._bursts_within(row) or not self._has_note(row.burst)):
            return False
        named = self._has_note(owner.burst if owner else row.burst or burst.kind)
        if len(sounds) > 1:
            free = burst.start_s - sounds[-2].end_s >= _ROOM_TO_CUT_S
        else:
            free = not before or burst.start_s >= before.words_end_s
        return (
            named
            and free
            and 0 <= row.words_start_s - burst.end_s <= LONGEST_WAIT_S
            and row.cut_end_s - burst.start_s + LEAD_S < self._settings.max_clip_s
            and self._is_own(burst, row, before)
        )

    def _bursts_within(self, row: SentenceRow) -> list[SoundEvent]:
        return [sound for sound in self._between(row.start_s, row.end_s) if sound.kind != OTHER]

    def _is_own(self, burst: SoundEvent, row: SentenceRow, before: SentenceRow | None) -> bool:
        """At a change of speaker, a burst is the new one's only if it is far nearer to their words."""
        others = self._speakers - {row.speaker}
        if any(own.speaker in others and own.overlaps(burst) for own in self._wordless):
            return False
        if not before or before.speaker == row.speaker:
            return True
        touches = row.words_start_s - burst.end_s < _ROOM_TO_CUT_S
        return burst.start_s - before.words_end_s >= (_TOUCHING_S if touches else _TURN_OVER_S)


def _reject(row: SentenceRow) -> None:
    row.rejected = row.rejected or RejectionReason.BURST


def _reject_if_transcribed(row: SentenceRow, grunt: re.Pattern[str]) -> None:
    """An "uh" beside a burst may be the ASR's name for it, and would then be a word that nobody said."""
    if grunt.search(row.text):
        _reject(row)


def _start_at(row: SentenceRow, start_s: float, free_from_s: float) -> None:
    row.start_s = start_s
    row.cut_start_s = round(start_s - min(LEAD_S, max(start_s - free_from_s, 0) / 2), 3)


def _end_at(row: SentenceRow, end_s: float, free_until_s: float) -> None:
    row.end_s = end_s
    row.cut_end_s = round(end_s + min(TAIL_S, max(free_until_s - end_s, 0) / 2), 3)
