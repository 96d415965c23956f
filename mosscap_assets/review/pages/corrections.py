"""The pages that save what the user makes of a sentence or a speaker."""

import json
from typing import Any

from flask import Blueprint, jsonify, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import CORRECTIONS_FILE, Correction, Corrections, SpeakerCorrection
from mosscap_assets.corrections.review_log import REVIEW_LOG, ReviewRecord, append_record, note_heard
from mosscap_assets.corrections.sentences import resolve_stored
from mosscap_assets.review.forms import Saved, SentenceForm, SpeakerForm, merged, without_shown
from mosscap_assets.review.pages.browse import passage
from mosscap_assets.review.state import results, review_state

blueprint = Blueprint("correcting", __name__)


@blueprint.post("/sentences/<sentence_id>/correct")
def sentence(sentence_id: str) -> Response:
    [own] = passage(sentence_id, alone=True).sentences
    with review_state().editing():
        form = SentenceForm(review_state().project, own)
        before, after = form.saved.model_dump(), (correction := form.submitted(request.form)).model_dump()
        save_entry(review_state().folder / CORRECTIONS_FILE, correction)
        note_heard(review_state().folder, sentence_id)
    if request.accept_mimetypes.best != "application/json":
        return _back_to(sentence_id)
    changed = [name for name in after if after[name] != before[name]]
    undo = {
        "shown": {name: after[name] for name in changed},
        "restore": {name: before[name] for name in changed},
    }
    return jsonify(
        {name: json.dumps(values) for name, values in undo.items()} | {"was": json.dumps(form.saved.was)}
    )


@blueprint.post("/sentences/<sentence_id>/undo")
def undo(sentence_id: str) -> Response:
    """Takes back one save, with the fields that its answer gave. The rest of the entry stays."""
    was, shown, restore = (json.loads(request.form[name]) for name in ("was", "shown", "restore"))
    with review_state().editing():
        entry = _saved(Correction(sentence_id=sentence_id, was=was))
        save_entry(review_state().folder / CORRECTIONS_FILE, merged(entry, shown, restore))
    return Response(status=204)


def _saved(blank: Saved) -> Saved:
    saved: Corrections = review_state().project.corrections
    own = (c for c in (*saved.sentences, *saved.speakers) if isinstance(c, type(blank)))
    return next((c for c in own if (c.sentence_id, c.was) == (blank.sentence_id, blank.was)), blank)


@blueprint.post("/sentences/<sentence_id>/speaker")
def speaker(sentence_id: str) -> Response:
    own = passage(sentence_id, alone=True)
    with review_state().editing():
        form = SpeakerForm(review_state().project, results(), own.recording, own.sentences[0])
        for entry in form.submitted(request.form):
            save_entry(review_state().folder / CORRECTIONS_FILE, entry)
    return _back_to(sentence_id)


def _back_to(sentence_id: str) -> Response:
    return redirect(url_for("pages.clip", sentence_id=sentence_id, _anchor=sentence_id), 303)


@blueprint.post("/sentences/<sentence_id>/heard")
def heard(sentence_id: str) -> Response:
    with review_state().editing():
        note_heard(review_state().folder, sentence_id)
    return Response(status=204)


@blueprint.post("/sentences/<sentence_id>/accept")
def accept(sentence_id: str) -> Response:
    """What is accepted is what the page showed, whatever a run has made of it since. Null takes it back."""
    with review_state().editing():
        shown = json.loads(request.form["concepts"])
        append_record(
            review_state().folder / REVIEW_LOG, ReviewRecord(sentence_id=sentence_id, accepted=shown)
        )
    return Response(status=204)


@blueprint.get("/corrections")
def corrections() -> str:
    saved = review_state().project.corrections
    resolution = resolve_stored(results(), saved)
    lost = set(map(id, resolution.lost))
    return render_template(
        "corrections.html",
        resolution=resolution,
        sentences=[c for c in saved.sentences if id(c) not in lost],
        speakers=[c for c in saved.speakers if id(c) not in lost],
    )


@blueprint.post("/corrections/remove")
def remove() -> Response:
    shown = json.loads(request.form["shown"])
    kind = Correction if "caption" in shown else SpeakerCorrection
    with review_state().editing():
        blank: Any = kind(sentence_id=shown["sentence_id"], was=shown["was"])
        save_entry(review_state().folder / CORRECTIONS_FILE, without_shown(_saved(blank), shown))
    return redirect(url_for(".corrections"), 303)
