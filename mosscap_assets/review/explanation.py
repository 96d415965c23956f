"""Why a recording's sentences got their captions: for `mosscap explain` and the review page alike."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from mosscap_assets.captioning.clips.layout import lay_out_clips
from mosscap_assets.captioning.clips.quality import limits
from mosscap_assets.captioning.phrases.explain import Rationale, rejection
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.engine.causes import Cause
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.project import Project
from mosscap_assets.stages.baseline_stats import baseline_of
from mosscap_assets.stages.captions import CAPTIONS, checked_sentences
from mosscap_assets.stages.gated_emotions import GATED_EMOTIONS
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason

NEIGHBOURS = 60
"""More sentences on each side than a drop can bear on."""
UNHEARD = rejection(RejectionReason.NOT_SPOKEN, CaptionSettings())

Row = dict[str, Any]


class DropEffect(NamedTuple):
    going: list[Row]
    """The other sentences that would be rejected, each with its reason as `rejected`."""
    cut_close: list[Row]
    """Those that would stay, though they run into one that goes."""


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

    def drop_effect(self, sentence_id: str) -> DropEffect:
        if (at := self._sentences["sentence_id"].index_of(sentence_id)) is None:
            return DropEffect([], [])
        near = self._sentences[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS]
        own = pl.col("sentence_id") == sentence_id
        without = near.with_columns(
            rejected=pl.when(own).then(pl.lit(RejectionReason.DROPPED_IN_REVIEW)).otherwise("rejected"),
            keep=pl.col("keep") & ~own,
        )
        before, after = (lay_out_clips(rows, self._settings.captions).rejected for rows in (near, without))
        rows = near.select(
            "sentence_id",
            "text",
            "clean_cut_after",
            was=pl.Series(before, dtype=pl.String),
            rejected=pl.Series(after, dtype=pl.String),
        ).to_dicts()
        going = [row for row in rows if row["rejected"] and not row["was"]]
        cut_close = [
            stays
            for left, right in pairwise(rows)
            for stays, goes in ((left, right), (right, left))
            if not left["clean_cut_after"]
            and not stays["rejected"]
            and (goes in going or goes["sentence_id"] == sentence_id)
        ]
        return DropEffect([row for row in going if row["sentence_id"] != sentence_id], cut_close)
