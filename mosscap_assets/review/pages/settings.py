"""The pages that try a setting and start a run."""

from collections.abc import Mapping
from typing import get_args

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.review.state import review_state
from mosscap_assets.review.trial import try_settings
from mosscap_assets.settings import settings_file
from mosscap_resources.config.settings_file import Changes
from mosscap_resources.errors import MosscapError

blueprint = Blueprint("changes", __name__)

TRIED = (
    "gate.mode",
    "gate.min_z",
    "captions.top_k",
    "captions.min_z",
    "baseline.source",
    "baseline.statistic",
)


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
        review_state().project.reopened(changes)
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
        review_state().rerun.start()
        return redirect(url_for(".run"), 303)
    return render_template("run.html", rerun=review_state().rerun)
