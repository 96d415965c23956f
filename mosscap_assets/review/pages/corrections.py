"""The pages that save what the user makes of a sentence or a speaker."""

import json

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import CORRECTIONS_FILE, TABLES
from mosscap_assets.corrections.review_log import REVIEW_LOG, ReviewRecord, append_record, note_heard
from mosscap_assets.corrections.sentences import resolve_stored
from mosscap_assets.review.forms import SentenceForm, SpeakerForm
from mosscap_assets.review.pages.browse import passage
from mosscap_assets.review.state import results, review_state

blueprint = Blueprint("correcting", __name__)


@blueprint.post("/sentences/<sentence_id>/correct")
def sentence(sentence_id: str) -> Response:
    [own] = passage(sentence_id, alone=True).sentences
    with review_state().editing():
        save_entry(
            review_state().folder / CORRECTIONS_FILE,
            SentenceForm(review_state().project, own).submitted(request.form),
        )
        note_heard(review_state().folder, sentence_id)
    return _back_to(sentence_id)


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
    form = request.form
    blank = TABLES[form.get("table", "correction")](
        sentence_id=form["sentence_id"], was=json.loads(form["was"])
    )
    with review_state().editing():
        save_entry(review_state().folder / CORRECTIONS_FILE, blank)
    return redirect(url_for(".corrections"), 303)
