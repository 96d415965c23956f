"""The pages that only read."""

from dataclasses import dataclass
from typing import Any

from flask import Blueprint, Response, abort, render_template, request, send_file

from mosscap_assets.corrections.review_log import ReviewRecord, read_review_log
from mosscap_assets.corrections.sentences import resolve_stored
from mosscap_assets.engine.last_run import LastRun, last_run
from mosscap_assets.review import overview, search
from mosscap_assets.review.explanation import Explanation, about_the_emotion
from mosscap_assets.review.forms import SentenceForm, SpeakerForm
from mosscap_assets.review.playback import Passage, as_wav, passage_of
from mosscap_assets.review.snapshot import published_key
from mosscap_assets.review.state import Pending, results, review_state, snapshot
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import Store

blueprint = Blueprint("pages", __name__)


@dataclass(frozen=True)
class ResultStatus:
    """How far the results shown can be relied on. Every page says so."""

    run: LastRun
    pending: Pending | None
    lags: bool
    """There are newer results than the page shows."""


def result_status(shown_key: str | None = None) -> ResultStatus:
    """`shown_key` is that of the results on a page that is already open."""
    own = review_state()
    run = LastRun("going") if own.rerun.going else last_run(Store.of_project(own.folder))
    if run.state == "going":
        return ResultStatus(run, None, False)
    return ResultStatus(run, own.pending(), (shown_key or snapshot().key) != published_key(own.folder))


def passage(sentence_id: str, *, alone: bool) -> Passage:
    found = passage_of(results(), sentence_id, alone=alone)
    return found or abort(404, "This project has no such sentence. A run may have replaced it.")


@blueprint.get("/")
def home() -> str:
    return render_template("overview.html", bin=overview.BIN, figures=snapshot().overview)


@blueprint.get("/standing")
def notices() -> str:
    return render_template("notices.html", now=result_status(request.args.get("shown")))


@blueprint.get("/sentences")
def sentences() -> str:
    log = read_review_log(review_state().folder)
    # A list of what is unheard must hold still while it is worked through, or each next page would skip one.
    since = search.whole_number(request.args.get("since", ""), len(log))
    rows, total = search.find_sentences(results(), request.args, list(log)[:since])
    return _paged(
        "find.html",
        _with_marks(rows, log),
        total,
        query=request.args.to_dict() | ({"since": since} if request.args.get("heard") else {}),
        choices=snapshot().overview.choices,
        phrases=sorted(review_state().project.lexicon.phrases),
    )


@blueprint.get("/sentences/<sentence_id>/row")
def row(sentence_id: str) -> str:
    [marked] = _with_marks(passage(sentence_id, alone=True).sentences, read_review_log(review_state().folder))
    return render_template("row.html", row=marked)


def _with_marks(rows: list[dict[str, Any]], log: dict[str, ReviewRecord]) -> list[dict[str, Any]]:
    saved = {(c.sentence_id, c.was): c for c in review_state().project.corrections.sentences}
    for own in rows:
        own["saved"] = saved.get((own["sentence_id"], own["heard"]))
        if record := log.get(own["sentence_id"]):
            own["mark"] = "accepted" if record.accepted == (own["concepts"] or []) else "heard"
    return rows


@blueprint.get("/inputs")
def inputs() -> str:
    matching, reason = "FROM rejections WHERE reason = coalesce(?, reason)", request.args.get("reason")
    [(total,)] = results().execute(f"SELECT count(*) {matching}", [reason]).fetchall()
    page = [reason, search.PAGE_SIZE, search.page_offset(request.args)]
    with results() as connection:
        rows = connection.sql(f"{matching} ORDER BY source LIMIT ? OFFSET ?", params=page).pl().to_dicts()
    return _paged("inputs.html", rows, total, query=request.args.to_dict())


@blueprint.get("/speakers")
def speakers() -> str:
    rows, total = search.find_speakers(results(), request.args)
    return _paged("speakers.html", rows, total, query=request.args.to_dict())


def _paged(template: str, rows: list[dict[str, Any]], total: int, **more: object) -> str:
    pages = max(-(-total // search.PAGE_SIZE), 1)
    return render_template(
        template, rows=rows, total=total, page=search.page_number(request.args), pages=pages, **more
    )


@blueprint.get("/sentences/<sentence_id>")
def clip(sentence_id: str) -> str:
    project, connection, shown = review_state().project, results(), passage(sentence_id, alone=False)
    recording_id, first = shown.recording.recording_id, shown.sentences[0]
    query = "FROM training_prompts WHERE clip_id = ? ORDER BY variant"
    try:
        outline, unplayable = shown.outline(), None
    except MosscapError as error:
        outline, unplayable = "", error
    why = Explanation(review_state().lineage, recording_id)
    reasons = why.reasons([own["sentence_id"] for own in shown.sentences])
    return render_template(
        "clip.html",
        passage=shown,
        chosen=sentence_id,
        outline=outline,
        unplayable=unplayable,
        rows=connection.sql(query, params=[first["clip_id"]]).pl().to_dicts(),
        prompt=shown.clip and _fully_annotated(shown.clip),
        reasons=reasons,
        emotions={name: about_the_emotion(own) for name, own in reasons.items()},
        forms=[
            (SentenceForm(project, own), why.effects(own["sentence_id"]))
            for own in _with_marks(shown.sentences, read_review_log(project.folder))
        ],
        speaker=SpeakerForm(project, connection, shown.recording, first),
        corrections=resolve_stored(connection, project.corrections.of(recording_id)).by_sentence,
        phrases=sorted(project.lexicon.phrases),
    )


def _fully_annotated(clip: str) -> dict[str, Any] | None:
    try:
        return render_variant(clip, 0, AugmentSettings(enabled=False), review_state().project.lexicon)
    except MosscapError:  # the lexicon has lost one of its phrases since the last run
        return None


@blueprint.get("/sentences/<sentence_id>/form")
def form(sentence_id: str) -> str:
    [own] = passage(sentence_id, alone=True).sentences
    effect = Explanation(review_state().lineage, own["recording_id"]).effects(sentence_id)
    return render_template("form.html", form=SentenceForm(review_state().project, own), effect=effect)


@blueprint.get("/audio/<any(sentence, clip):extent>/<sentence_id>.wav")
def audio(extent: str, sentence_id: str) -> Response:
    """Audio is only ever named by sentence, never by path."""
    heard = passage(sentence_id, alone=extent == "sentence")
    return send_file(as_wav(heard.audio(heard.span)), mimetype="audio/wav")
