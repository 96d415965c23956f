"""The results of `mosscap evaluate`, and their pairs of takes."""

import polars as pl
from flask import Blueprint, abort, render_template, request, send_file
from werkzeug import Response

from mosscap_assets.evaluation.report import cells, side_by_side, stored, take_lines
from mosscap_assets.review.playback import MAX_PLAYBACK_S, PLAYBACK_RATE, as_wav
from mosscap_assets.review.state import review_state
from mosscap_assets.stages.evaluations import OBEDIENCE, TAKES
from mosscap_resources.audio.decode import inspect_audio, read_for_playback
from mosscap_resources.records import AudioRef, Span
from mosscap_resources.system.files import local_path, storable_path

blueprint = Blueprint("evaluating", __name__)

COMPARED = 2
FAULTS_SHOWN = 50


@blueprint.get("/evaluations")
def results() -> str:
    store = review_state().project.store
    known = store.partitions(OBEDIENCE.name)
    names, concept = request.args.getlist("name") or known[:COMPARED], request.args.get("concept")
    takes = stored(store, TAKES, names)
    chosen = takes.filter(concept=concept) if concept else takes.filter(pl.col("outcome") != "spoken")
    by_id = takes.rows_by_key(["evaluation", "id"], named=True, unique=True, include_key=True)
    return render_template(
        "evaluations.html",
        known=known,
        names=names,
        concept=concept,
        rows=[(row, cells(row)) for row in side_by_side(stored(store, OBEDIENCE, names))],
        summaries={name: list(take_lines(takes.filter(evaluation=name))) for name in names},
        pairs=[
            (by_id.get((take["evaluation"], take["control"])), take)
            for take in chosen.sort("id", maintain_order=True)[: None if concept else FAULTS_SHOWN].to_dicts()
        ],
    )


@blueprint.get("/evaluations/<name>/<take_id>.wav")
def audio(name: str, take_id: str) -> Response:
    project = review_state().project
    paths = stored(project.store, TAKES, [name]).filter(id=take_id)["audio"].drop_nulls()
    if paths.is_empty():
        abort(404, "There is no such take.")
    ref = AudioRef(storable_path(str(project.folder / local_path(paths[0]))), end_s=MAX_PLAYBACK_S)
    wave = read_for_playback(ref, inspect_audio(ref).mix, Span(0, MAX_PLAYBACK_S), PLAYBACK_RATE)
    return send_file(as_wav(wave), mimetype="audio/wav")
