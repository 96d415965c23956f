"""Why a recording's sentences got their captions: for `mosscap explain` and the review page alike."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from mosscap_assets.captioning.clips.layout import lay_out_clips
from mosscap_assets.captioning.clips.quality import limits
from mosscap_assets.captioning.phrases.explain import ORIGINS, Rationale, rejection
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.corrections.sentences import LIFTED_BY_A_TRANSCRIPT, overrule_rejections
from mosscap_assets.engine.causes import Cause
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.project import Project
from mosscap_assets.stages.baseline_stats import baseline_of
from mosscap_assets.stages.captions import CAPTIONS, checked_sentences
from mosscap_assets.stages.gated_emotions import GATED_EMOTIONS
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.catalog import EMOTIONS, score_label

NEIGHBOURS = 60
"""More sentences on each side than a drop can bear on."""
UNHEARD = rejection(RejectionReason.NOT_SPOKEN, CaptionSettings())

Row = dict[str, Any]


class Effects(NamedTuple):
    """What a correction of one sentence would do to the others."""

    rejected: str | None = None
    """Why the sentence itself is rejected, unless it is kept or dropped by hand."""
    going: Sequence[Row] = ()
    """Rejected if it is dropped, each with its reason as `rejected`."""
    cut_close: Sequence[Row] = ()
    """Those that would stay then, though they run into one that goes."""
    coming: Sequence[Row] = ()
    """No longer rejected if its transcript is corrected."""
    runs_into: Sequence[Row] = ()
    """Those that it would be cut from with no gap if it is kept."""


def about_the_emotion(reasons: Sequence[Rationale]) -> str:
    """One line that says which emotion a kept sentence has, or why it has none."""
    if not reasons or reasons[0].place == "rejected":
        return ""
    own = [reason for reason in reasons if reason.score in EMOTIONS]
    for reason in own:
        if reason.phrase:
            place = "the caption" if reason.place == "inline" else "the instruction"
            return f'The emotion is "{reason.phrase}", and stands in {place}.'
    if given := next((r.rule for r in reasons if r.rule.endswith(tuple(ORIGINS.values()))), None):
        return f"The scorer's emotions are not used: {given}."
    if not own:
        return "No emotion is written, since the scorer hears none."
    name, reason = score_label(own[0].score or ""), own[0]
    if reason.place == "nearest":
        return f"No emotion is written, since none stands out from ordinary speech. The nearest is {name}."
    gate = f" ({reason.gate})" if reason.gate else ""
    return f"No emotion is written. {name} stands out, but {reason.rule}{gate}."


class Explanation:
    """Judges the recording again, under today's settings and corrections."""

    def __init__(self, lineage: Lineage[Project], recording_id: str) -> None:
        self._lineage, self._settings = lineage, lineage.project.settings
        batches = list(CAPTIONS.batches(lineage, lineage.recordings.filter(recording_id=recording_id)))
        if not batches:
            raise MosscapError("A run has just removed this recording.")
        [self._batch] = batches
        self._sentences = checked_sentences(lineage, self._batch)

    @property
    def pending(self) -> list[Cause]:
        """Edits since the last run. With any, the reasons may not be those of the stored caption."""
        stages = [stage for stage in (*CAPTIONS.ancestors, CAPTIONS) if stage in GRAPH.later]
        language = self._batch.shared("language")
        return [change for stage in stages for change in stage.changes(self._lineage, language)]

    def reasons(self, sentence_ids: Collection[str]) -> dict[str, list[Rationale]]:
        if not (baseline := baseline_of(self._lineage, self._batch)).scores:
            return {name: [] for name in sentence_ids}
        captioner = self._lineage.project.captioner(baseline)
        found = captioner.explain(self._sentences, self._batch.rows(GATED_EMOTIONS.name), sentence_ids)
        return {name: list(self._with_limits(name, found.get(name, [UNHEARD]))) for name in sentence_ids}

    def _with_limits(self, sentence_id: str, reasons: list[Rationale]) -> Iterator[Rationale]:
        if not reasons or reasons[0].place != "rejected" or reasons[0] is UNHEARD:
            yield from reasons
            return
        row, quality = self._sentences.filter(sentence_id=sentence_id), self._settings.quality
        failed = [limit for limit in limits(quality) if row.filter(limit.fails).height]
        if row["rejected"][0] not in [limit.reason for limit in failed]:
            detail = row["detail"][0] and f"{row['rejected'][0]}: {row['detail'][0]}"
            yield replace(reasons[0], rule=detail or reasons[0].rule)
        for reason, measure, setting, _ in failed:
            side = "under" if setting.startswith("min_") else "over"
            rule = f"{reason}: {side} quality.{setting} = {getattr(quality, setting):g}"
            yield Rationale("rejected", None, rule, measure, row[measure][0])

    def effects(self, sentence_id: str) -> Effects:
        if (at := self._sentences["sentence_id"].index_of(sentence_id)) is None:
            return Effects()
        near, own = (
            self._sentences[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS],
            pl.col("sentence_id") == sentence_id,
        )
        checked = pl.col("rejected_before_review")

        def rejected_if(**changes: pl.Expr | bool) -> pl.Series:
            values: dict[str, pl.Expr | bool] = {"keep": False, "drop": False, "rejected": checked, **changes}
            changed = {name: pl.when(own).then(value).otherwise(name) for name, value in values.items()}
            layout = lay_out_clips(overrule_rejections(near.with_columns(**changed)), self._settings.captions)
            return pl.Series(layout.rejected, dtype=pl.String)

        unchecked = pl.when(~checked.is_in(LIFTED_BY_A_TRANSCRIPT)).then(checked)
        rows = near.select(
            "sentence_id",
            "text",
            "clean_cut_after",
            was=rejected_if(),
            rejected=rejected_if(drop=True),
            retyped=rejected_if(rejected=unchecked, rejected_before_review=unchecked),
        ).to_dicts()
        [sentence] = (row for row in rows if row["sentence_id"] == sentence_id)
        others = [row for row in rows if row is not sentence]
        going = [row for row in others if row["rejected"] and not row["was"]]
        touching = [
            pair
            for left, right in pairwise(rows)
            if not left["clean_cut_after"]
            for pair in ((left, right), (right, left))
        ]
        return Effects(
            sentence["was"],
            going,
            [row for row, goes in touching if not row["rejected"] and (goes in going or goes is sentence)],
            [row | {"rejected": None} for row in others if row["was"] and not row["retyped"]],
            [row for row, other in touching if other is sentence and row["was"]],
        )
