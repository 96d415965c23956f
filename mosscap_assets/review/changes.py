"""The pages that save something: corrections, tried settings, and starting a run."""

import json
from collections.abc import Mapping
from typing import get_args

from flask import Blueprint, abort, current_app, redirect, render_template, request, url_for
from pydantic import ValidationError
from werkzeug import Response

from mosscap_assets.captioning.corrections import CORRECTIONS_FILE, Correction, first_cause
from mosscap_assets.project import Project
from mosscap_assets.review.corrections_file import save_entry
from mosscap_assets.review.listening import passage_of
from mosscap_assets.review.pages import NO_SENTENCE, folder
from mosscap_assets.review.totals import resolved
from mosscap_assets.review.trial import try_settings
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.keys import digest
from mosscap_resources.settings_file import Changes
from mosscap_resources.store.locks import holding
from mosscap_resources.store.store import STORE_FOLDER

blueprint = Blueprint("changes", __name__)

TRIED = (
    "gate.mode",
    "gate.min_z",
    "captions.top_k",
    "captions.min_z",
    "baseline.source",
    "baseline.statistic",
)


@blueprint.post("/sentences/<sentence_id>/correct")
def correct(sentence_id: str) -> Response:
    project, form = Project.open(folder()), request.form
    with GRAPH.connect(folder()) as connection:
        [sentence] = (passage_of(connection, sentence_id, alone=True) or abort(404, NO_SENTENCE)).sentences
    if form.get("was") != digest(sentence["heard"]):
        raise MosscapError("This sentence was transcribed again since the page was loaded. Reload it.")
    text = " ".join(form.get("text", "").split())
    phrases = [phrase.strip() for phrase in form.getlist("phrase") if phrase.strip()]
    project.lexicon.check_override(
        [phrase for phrase in phrases if phrase not in _saved_phrases(project, sentence_id)]
    )
    try:
        correction = Correction(
            sentence_id=sentence_id,
            was=sentence["heard"],
            drop="drop" in form,
            text=None if text == " ".join(sentence["heard"].split()) else text,
            caption=[] if "plain" in form else list(dict.fromkeys(phrases)) or None,
        )
    except ValidationError as error:
        raise MosscapError(first_cause(error)) from error
    _save(correction)
    return redirect(url_for("pages.clip", sentence_id=sentence_id, _anchor=sentence_id), 303)


def _saved_phrases(project: Project, sentence_id: str) -> list[str]:
    """They stay valid when the lexicon is reworded."""
    return [
        phrase
        for c in project.corrections.sentences
        if c.sentence_id == sentence_id
        for phrase in c.caption or ()
    ]


def _save(correction: Correction) -> None:
    with holding(folder() / STORE_FOLDER, "edits"):
        save_entry(folder() / CORRECTIONS_FILE, correction)


@blueprint.get("/corrections")
def corrections() -> str:
    saved = Project.open(folder()).corrections
    with GRAPH.connect(folder()) as connection:
        resolution = resolved(connection, saved)
    applied = [c for c in saved.sentences if c not in resolution.lost]
    return render_template("corrections.html", resolution=resolution, applied=applied)


@blueprint.post("/corrections/remove")
def remove() -> Response:
    _save(Correction(sentence_id=request.form["sentence_id"], was=json.loads(request.form["was"])))
    return redirect(url_for(".corrections"), 303)


@blueprint.get("/try")
def trial() -> str:
    saved, changes = Project.open(folder()), _changes(request.args)
    shown, outcome, problem = saved, None, None
    try:
        shown = Project.open(folder(), changes)
        outcome = try_settings(saved, shown) if changes else None
    except MosscapError as error:
        problem = error
    fields = []
    for name in TRIED:
        table, key = name.split(".")
        section = getattr(shown.settings, table)
        field = type(section).model_fields[key]
        fields.append((name, getattr(section, key), get_args(field.annotation), field.description))
    return render_template("try.html", fields=fields, outcome=outcome, problem=problem)


@blueprint.post("/try")
def save_trial() -> Response:
    changes = _changes(request.form)
    Project.open(folder(), changes)
    with holding(folder() / STORE_FOLDER, "edits"):
        settings_file().save(folder(), changes)
    return redirect(url_for(".trial", saved=1), 303)


def _changes(form: Mapping[str, str]) -> Changes:
    return settings_file().parse([f"{name}={form[name]}" for name in TRIED if form.get(name)])


@blueprint.route("/run", methods=["GET", "POST"])
def run() -> str | Response:
    rerun = current_app.config["RERUN"]
    if request.method == "POST":
        rerun.start()
        return redirect(url_for(".run"), 303)
    return render_template("run.html", rerun=rerun)
