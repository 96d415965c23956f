"""Scored sentences in, the rows of `captions` out: for a run, a trial and a file of scores alike."""

import gc
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic_core import to_json

from mosscap_assets.alignment.transcripts.offsets import moved_offsets
from mosscap_assets.captioning.baselines.baseline import Baseline
from mosscap_assets.captioning.clips.layout import ClipLayout, lay_out_clips
from mosscap_assets.captioning.gate import GateSettings, gate_emotions
from mosscap_assets.captioning.lexicon import Lexicon, concept_of
from mosscap_assets.captioning.lexicon.wording import StoredSentence, Wording, caption_of, meaning_of
from mosscap_assets.captioning.phrases.decisions import CaptionDecisions, decide_captions
from mosscap_assets.captioning.phrases.explain import Explainer, Rationale, rejection
from mosscap_assets.captioning.sentence_table import SentenceRow
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.catalog import EMOTIONS
from mosscap_resources.store.recordings import text_columns

CAPTIONS_SCHEMA = pl.Schema(
    {
        **text_columns("recording_id", "sentence_id", "clip_id", "text", "caption"),
        **dict.fromkeys(("phrases", "concepts"), pl.List(pl.String)),
        **text_columns("burst_note", "instruction", "rejected", "origin", "gender"),
        **dict.fromkeys(("clip_start_s", "clip_end_s"), pl.Float64()),
        "tokens": pl.Int32(),
        "clip": pl.String(),
    }
)
"""`caption` and `burst_note` are without their brackets. The last five are set on a clip's first sentence.

`concepts` is what is said of the sentence, such as `pace+`: in its caption, or as its clip's emotion.
"""


def add_times(sentence: StoredSentence, row: SentenceRow, clip_start_s: float, min_pause_s: float) -> None:
    """Adds the spans of its words, its burst and its inner pauses, in seconds from the clip's start."""

    def span(start_s: float, end_s: float) -> tuple[float, float]:
        return round(start_s - clip_start_s, 2), round(end_s - clip_start_s, 2)

    start_s, end_s = row.start_s, row.end_s
    if "burst" in sentence and row.note_start_s is not None and row.note_end_s is not None:
        sentence["burst_span"] = span(row.note_start_s, row.note_end_s)
        if row.note_end_s <= row.words_start_s:
            start_s = row.words_start_s
        elif row.note_start_s >= row.words_end_s:
            end_s = row.words_end_s
    sentence["span"] = span(start_s, end_s)
    if not (pauses := [pause for pause in row.pauses or () if pause["duration_s"] >= min_pause_s - 1e-6]):
        return
    # A pause is left out if a correction changed the words on either side of it beyond matching.
    offsets = moved_offsets(row.original_text, sentence["text"], [pause["offset"] for pause in pauses])
    if placed := [
        (at, each["start_s"], each["duration_s"]) for at, each in zip(offsets, pauses, strict=True) if at
    ]:
        sentence["pauses"] = [(offset, round(seconds, 1)) for offset, _, seconds in placed]
        sentence["pause_spans"] = [span(start, start + seconds) for _, start, seconds in placed]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch makes many small containers and no cycles; the collector would keep rescanning them."""
    if not gc.isenabled():  # by the caller, or by another batch's thread
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@dataclass(frozen=True)
class Captioner:
    """`sentences` is a sentence table of whole recordings, with the speakers' profiles filled in."""

    baseline: Baseline
    lexicon: Lexicon
    gate_settings: GateSettings
    settings: CaptionSettings

    def gate(self, sentences: pl.DataFrame) -> pl.DataFrame:
        return gate_emotions(sentences, self.baseline, self.gate_settings)

    @_collector_paused()
    def caption(self, sentences: pl.DataFrame, gated: pl.DataFrame | None = None) -> pl.DataFrame:
        """Returns a row per sentence, in order. Pass `gated` if the gate's rows are already at hand."""
        gated = self.gate(sentences) if gated is None else gated
        layout = lay_out_clips(sentences, self.settings)
        columns: dict[str, Any] = {name: [None] * sentences.height for name in CAPTIONS_SCHEMA}
        if layout.clips:
            self._fill_kept_rows(columns, layout, self._decide(sentences, layout, gated))
        # Splitting in polars is many times faster than converting Python lists.
        for name in ("phrases", "concepts"):
            columns[name] = pl.Series(columns[name], dtype=pl.String).str.split("\n").fill_null([])
        columns |= {"text": layout.texts, "rejected": layout.rejected}
        columns |= {name: sentences[name] for name in ("recording_id", "sentence_id", "origin")}
        return pl.DataFrame(columns, schema=CAPTIONS_SCHEMA)

    def explain(
        self, sentences: pl.DataFrame, gated: pl.DataFrame, only: Container[str] | None = None
    ) -> dict[str, list[Rationale]]:
        """Returns the reasons by sentence id, for every rejected sentence and the kept ones in `only`."""
        layout = lay_out_clips(sentences, self.settings)
        reasons = {
            sentence_id: [rejection(RejectionReason(rejected), self.settings)]
            for sentence_id, rejected in zip(sentences["sentence_id"], layout.rejected, strict=True)
            if rejected
        }
        if layout.clips:
            decisions = self._decide(sentences, layout, gated)
            explainer = Explainer(decisions, gated, self.baseline, self.lexicon)
            for row, sentence_id in enumerate(decisions.kept["sentence_id"]):
                if only is None or sentence_id in only:
                    reasons[sentence_id] = explainer.reasons(
                        row, self.settings.min_z, self.gate_settings.min_z
                    )
        return reasons

    def _decide(self, sentences: pl.DataFrame, layout: ClipLayout, gated: pl.DataFrame) -> CaptionDecisions:
        return decide_captions(sentences, layout, gated, self.baseline, self.lexicon, self.settings)

    def _fill_kept_rows(
        self, columns: dict[str, Any], layout: ClipLayout, decisions: CaptionDecisions
    ) -> None:
        concepts, features = _concepts(decisions, self.lexicon), decisions.features
        for clip, stored, opening in zip(layout.clips, decisions.stored, features.clips.first, strict=True):
            wording = Wording(self.lexicon, clip.clip_id, self.settings.style)
            instruction = wording.rich_instruction(stored)
            for position, (row, sentence) in enumerate(zip(clip.rows, stored["sentences"], strict=True)):
                columns["clip_id"][row] = clip.clip_id
                columns["instruction"][row] = instruction
                columns["concepts"][row] = "\n".join(next(concepts)) or None
                add_times(sentence, layout.rows[row], clip.start_s, self.settings.min_pause_s)
                if phrases := wording.phrases(sentence, position):
                    columns["caption"][row] = caption_of(phrases, self.settings.style)
                    columns["phrases"][row] = "\n".join(phrases)
                if "burst" in sentence:
                    columns["burst_note"][row] = wording.phrase(sentence["burst"], position)
            first = clip.rows.start
            columns["gender"][first] = features.speakers.persons[opening].gender
            columns["clip_start_s"][first], columns["clip_end_s"][first] = clip.start_s, clip.end_s
            columns["tokens"][first], columns["clip"][first] = clip.tokens, to_json(stored).decode()


def _concepts(decisions: CaptionDecisions, lexicon: Lexicon) -> Iterator[list[str]]:
    """Yields each kept sentence's concepts. A corrected phrase that the lexicon lacks has no concept."""
    sentences = ((clip, sentence) for clip in decisions.stored for sentence in clip["sentences"])
    for row, (clip, sentence) in enumerate(sentences):
        said = [
            meaning_of(slot, lexicon)
            for slot in (*sentence.get("delivery", ()), *sentence.get("emotions", ()))
        ]
        feeling = concept_of(clip.get("feeling", ""))
        if feeling and decisions.inline.credible_emotions[row, EMOTIONS.index(feeling)]:
            said.append(feeling)
        yield list(filter(None, said))
