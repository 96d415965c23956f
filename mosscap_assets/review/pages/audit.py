"""The blind audit's pages."""

from functools import lru_cache

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.captioning.lexicon import slot_for
from mosscap_assets.corrections.audit import (
    AUDIT_FILE,
    KINDS,
    Answer,
    Question,
    audit_results,
    questions,
    read_answers,
)
from mosscap_assets.corrections.review_log import append_record, read_review_log
from mosscap_assets.review.search import whole_number
from mosscap_assets.review.state import results, review_state, snapshot
from mosscap_resources.records import recording_id_in

blueprint = Blueprint("auditing", __name__)

# Pace, pitch and loudness are said against the speaker's own, so the listener gets to hear that too.
SENTENCE = """
WITH own AS MATERIALIZED (SELECT * FROM sentences WHERE sentence_id = $1)
SELECT text, (
    SELECT arg_min(s.sentence_id, (s.recording_id <> own.recording_id, xor(s.lot, own.lot))) FROM sentences s
    WHERE s.speaker = own.speaker AND s.place <> own.place AND s.clip_id IS NOT NULL
      AND s.recording_id IN (SELECT $2 UNION ALL SELECT recording_id FROM raw_audio WHERE speaker = own.label)
) FROM own
"""


def _seed() -> int:
    return whole_number(request.values.get("seed", ""), 0)


@lru_cache(maxsize=4)
def _questions(_snapshot_key: str, seed: int) -> list[Question]:
    return questions(results(), seed)


@blueprint.get("/audit")
def ask() -> str:
    project, answers = review_state().project, read_answers(review_state().folder)
    # Whoever has read or corrected a caption is no longer blind to it.
    seen = read_review_log(project.folder).keys() | {c.sentence_id for c in project.corrections.sentences}
    left = [
        question
        for question in _questions(snapshot().key, _seed())
        if question.sentence_id not in seen
        and question[1:3] not in answers
        and all(map(project.lexicon.has, question.options))
    ]
    shown = {"seed": _seed(), "answered": len(answers), "left": len(left)}
    if not left:
        return render_template("audit.html", **shown)
    sentence_id = left[0].sentence_id
    [(text, other)] = results().execute(SENTENCE, [sentence_id, recording_id_in(sentence_id)]).fetchall()
    return render_template(
        "audit.html",
        **shown,
        key=left[0].key,
        sentence_id=sentence_id,
        text=text,
        other=other,
        kind=KINDS[left[0].concept],
        options=[project.lexicon.slots[slot_for(concept)][1][0] for concept in left[0].options],
    )


@blueprint.post("/audit")
def answer() -> Response:
    asked = (each for each in _questions(snapshot().key, _seed()) if each.key == request.form["key"])
    question = next(asked, None) or abort(
        409, "A run has changed the captions. Go on with the audit from its page."
    )
    chosen = dict(zip("12", question.options, strict=True)).get(request.form["choice"])
    chose = {question.concept: "ours", question.decoy: "decoy"}.get(chosen or "", "unsure")
    with review_state().editing():
        append_record(
            review_state().folder / AUDIT_FILE, Answer.model_validate({**question._asdict(), "chose": chose})
        )
    return redirect(url_for(".ask", seed=_seed()), 303)


@blueprint.get("/audit/result")
def result() -> str:
    folder = review_state().folder
    figures = audit_results(folder, results())
    outdated = len(read_answers(folder)) - (figures[-1].answered if figures else 0)
    return render_template("audit_result.html", figures=figures, outdated=outdated, seed=_seed())
