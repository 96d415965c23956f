"""The pages that save what the user makes of a sentence or a speaker."""

import json

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.captioning.corrections import CORRECTIONS_FILE, TABLES
from mosscap_assets.captioning.notebook import HEARD_FILE, Hearing, add_note, read_hearings
from mosscap_assets.review.corrections_file import save_entry
from mosscap_assets.review.desk import desk, results
from mosscap_assets.review.forms import SentenceForm, SpeakerForm
from mosscap_assets.review.pages import passage
from mosscap_assets.review.totals import resolved

blueprint = Blueprint("correcting", __name__)


@blueprint.post("/sentences/<sentence_id>/correct")
def sentence(sentence_id: str) -> Response:
    [own] = passage(sentence_id, alone=True).sentences
    with desk().editing():
        save_entry(
            desk().folder / CORRECTIONS_FILE, SentenceForm(desk().project, own).submitted(request.form)
        )
        _note_heard(sentence_id)
    return _back_to(sentence_id)


@blueprint.post("/sentences/<sentence_id>/speaker")
def speaker(sentence_id: str) -> Response:
    own = passage(sentence_id, alone=True)
    with desk().editing():
        form = SpeakerForm(desk().project, results(), own.recording, own.sentences[0])
        for entry in form.submitted(request.form):
            save_entry(desk().folder / CORRECTIONS_FILE, entry)
    return _back_to(sentence_id)


def _back_to(sentence_id: str) -> Response:
    return redirect(url_for("pages.clip", sentence_id=sentence_id, _anchor=sentence_id), 303)


@blueprint.post("/sentences/<sentence_id>/heard")
def heard(sentence_id: str) -> Response:
    with desk().editing():
        _note_heard(sentence_id)
    return Response(status=204)


def _note_heard(sentence_id: str) -> None:
    if sentence_id not in read_hearings(desk().folder):
        add_note(desk().folder / HEARD_FILE, Hearing(sentence_id=sentence_id))


@blueprint.post("/sentences/<sentence_id>/accept")
def accept(sentence_id: str) -> Response:
    """What is accepted is what the page showed, whatever a run has made of it since. Null takes it back."""
    with desk().editing():
        shown = json.loads(request.form["concepts"])
        add_note(desk().folder / HEARD_FILE, Hearing(sentence_id=sentence_id, accepted=shown))
    return Response(status=204)


@blueprint.get("/corrections")
def corrections() -> str:
    saved = desk().project.corrections
    resolution = resolved(results(), saved)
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
    with desk().editing():
        save_entry(desk().folder / CORRECTIONS_FILE, blank)
    return redirect(url_for(".corrections"), 303)
