"""The pages that try a setting on a sample, storing nothing, and that start a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import polars as pl
from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.captioning.baselines.baseline import Baseline
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.project import Project
from mosscap_assets.review.snapshot import changes_between, published_key
from mosscap_assets.review.state import review_state, snapshot
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.baseline_stats import BASELINE_STATS, make_baselines, published_baselines
from mosscap_assets.stages.captions import CAPTIONS, checked_sentences
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.config.settings_file import Changes
from mosscap_resources.errors import MosscapError

SAMPLE_SECONDS = 2 * 3600
CHANGES_SHOWN = 100

blueprint = Blueprint("changes", __name__)

TRIED = (
    "gate.mode",
    "gate.min_z",
    "captions.top_k",
    "captions.min_z",
    "baseline.source",
    "baseline.statistic",
)


@dataclass(frozen=True)
class Trial:
    sentences: int
    changed: int
    changed_instructions: int
    examples: list[dict[str, Any]]


def try_settings(saved: Lineage[Project], tried: Project) -> Trial:
    before = saved.once("the trial's sample", lambda: _sample_captions(saved, saved))
    after = _sample_captions(GRAPH.lineage(tried), saved)
    both = before.join(after, on="sentence_id", suffix="_after").sort("sentence_id")
    differ = {name: pl.col(name).ne_missing(pl.col(f"{name}_after")) for name in ("caption", "instruction")}
    changed = both.filter(differ["caption"])
    return Trial(
        both.height,
        changed.height,
        both.filter(differ["instruction"]).height,
        changed.head(CHANGES_SHOWN).to_dicts(),
    )


def _scored_languages(saved: Lineage[Project]) -> list[str]:
    return saved.once(
        "scored", lambda: [each for each in saved.languages if SENTENCE_SCORES.is_current(saved, each)]
    )


def _sample_captions(lineage: Lineage[Project], saved: Lineage[Project]) -> pl.DataFrame:
    languages = _scored_languages(saved)
    # Ids are hashes, so the first ones are a fair sample, and the same one each time.
    scored = lineage.recordings.filter(pl.col("language").is_in(languages)).sort("recording_id")
    sample = scored.filter(pl.col("duration_s").cum_sum() - pl.col("duration_s") < SAMPLE_SECONDS)
    baselines: dict[str, Baseline] = {}
    parts = []
    for batch in CAPTIONS.batches(lineage, sample):
        sentences, name = checked_sentences(lineage, batch), batch.shared(BASELINE_STATS.name)
        if sentences["scorer"].is_null().all():
            continue
        if name not in baselines:
            baselines |= _baselines(lineage, batch.shared("language"))
        parts.append(lineage.project.captioner(baselines[name]).caption(sentences))
    if not parts:
        raise MosscapError("No sentence is scored under the saved settings yet. Run the project first.")
    return (
        pl.concat(parts)
        .filter(pl.col("rejected").is_null())
        .select("sentence_id", "text", "caption", "instruction")
    )


def _baselines(lineage: Lineage[Project], language: str) -> dict[str, Baseline]:
    if BASELINE_STATS.changes(lineage, language):
        return make_baselines(lineage, BASELINE_STATS.sources(lineage, language))
    return published_baselines(lineage.store)


@blueprint.get("/try")
def trial() -> str:
    saved, changes = review_state().project, _changes(request.args)
    outcome, problem = None, None
    try:
        outcome = (
            try_settings(review_state().lineage, saved.reopened(changes))
            if request.args.keys() & TRIED
            else None
        )
    except MosscapError as error:
        problem = error
    fields = []
    for name in TRIED:
        table, key = name.split(".")
        section = getattr(saved.settings, table)
        field, was = type(section).model_fields[key], getattr(section, key)
        value = changes.get(table, {}).get(key, was)
        fields.append((name, value, was, get_args(field.annotation), field.description))
    return render_template("try.html", fields=fields, outcome=outcome, problem=problem)


@blueprint.post("/try")
def save_trial() -> Response:
    changes = _changes(request.form)
    with review_state().editing():
        tried = GRAPH.lineage(review_state().project.reopened(changes))
        for language in _scored_languages(review_state().lineage):
            _baselines(tried, language)  # Raises if the next run could not make them.
        settings_file().save(review_state().folder, changes)
    names = [f"{table}.{key}" for table, values in changes.items() for key in values]
    return redirect(url_for(".trial", saved=", ".join(names)), 303)


def _changes(form: Mapping[str, str]) -> Changes:
    """The fields that differ from the saved value that the page showed. The rest may be edited by hand."""

    def parsed(name: str, field: str) -> Changes:
        return settings_file().parse([f"{name}={form.get(field, '')}"])

    changed = [name for name in TRIED if form.get(name) and parsed(name, name) != parsed(name, f"was.{name}")]
    return settings_file().parse([f"{name}={form[name]}" for name in changed])


@blueprint.route("/run", methods=["GET", "POST"])
def run() -> str | Response:
    if request.method == "POST":
        review_state().start_run(("run",))
        return redirect(url_for(".run"), 303)
    own = review_state()
    is_read = own.before_run and not own.rerun.going and snapshot().key == published_key(own.folder)
    changes = changes_between(own.before_run, snapshot()) if own.before_run and is_read else None
    return render_template("run.html", rerun=own.rerun, changes=changes)
