"""The pages that only read."""

from dataclasses import dataclass
from typing import Any

from flask import Blueprint, Response, abort, render_template, request, send_file

from mosscap_assets.captioning.notebook import Hearing, read_hearings
from mosscap_assets.engine.last_run import LastRun, last_run
from mosscap_assets.review import find, overview
from mosscap_assets.review.desk import Pending, desk, results, snapshot
from mosscap_assets.review.explanation import Explanation
from mosscap_assets.review.forms import SentenceForm, SpeakerForm
from mosscap_assets.review.listening import Passage, as_wav, passage_of
from mosscap_assets.review.snapshot import published_key
from mosscap_assets.review.totals import resolved
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import Store

blueprint = Blueprint("pages", __name__)


@dataclass(frozen=True)
class Standing:
    """How far the results shown can be relied on. Every page says so."""

    run: LastRun
    pending: Pending | None
    lags: bool
    """Newer results are still being read."""


def standing() -> Standing:
    own = desk()
    run = LastRun("going") if own.rerun.going else last_run(Store.of_project(own.folder))
    if run.state == "going":
        return Standing(run, None, False)
    return Standing(run, own.pending(), snapshot().key != published_key(own.folder))


def passage(sentence_id: str, *, alone: bool) -> Passage:
    found = passage_of(results(), sentence_id, alone=alone)
    return found or abort(404, "This project has no such sentence. A run may have replaced it.")


@blueprint.get("/")
def home() -> str:
    return render_template("overview.html", bin=overview.BIN, figures=snapshot().overview)


@blueprint.get("/standing")
def notices() -> str:
    return render_template("notices.html", now=standing())


@blueprint.get("/sentences")
def sentences() -> str:
    hearings = read_hearings(desk().folder)
    # A list of what is unheard must hold still while it is worked through, or each next page would skip one.
    since = find.whole_number(request.args.get("since", ""), len(hearings))
    rows, total = find.find_sentences(results(), request.args, list(hearings)[:since])
    return _paged(
        "find.html",
        _with_marks(rows, hearings),
        total,
        query=request.args.to_dict() | ({"since": since} if request.args.get("heard") else {}),
        choices=snapshot().overview.choices,
        phrases=sorted(desk().project.lexicon.phrases),
    )


@blueprint.get("/sentences/<sentence_id>/row")
def row(sentence_id: str) -> str:
    [marked] = _with_marks(passage(sentence_id, alone=True).sentences, read_hearings(desk().folder))
    return render_template("row.html", row=marked)


def _with_marks(rows: list[dict[str, Any]], hearings: dict[str, Hearing]) -> list[dict[str, Any]]:
    saved = {(c.sentence_id, c.was): c for c in desk().project.corrections.sentences}
    for own in rows:
        own["saved"] = saved.get((own["sentence_id"], own["heard"]))
        if hearing := hearings.get(own["sentence_id"]):
            own["mark"] = "accepted" if hearing.accepted == (own["concepts"] or []) else "heard"
    return rows


@blueprint.get("/inputs")
def inputs() -> str:
    matching, reason = "FROM rejections WHERE reason = coalesce(?, reason)", request.args.get("reason")
    [(total,)] = results().execute(f"SELECT count(*) {matching}", [reason]).fetchall()
    page = [reason, find.PAGE_SIZE, find.page_offset(request.args)]
    with results() as connection:
        rows = connection.sql(f"{matching} ORDER BY source LIMIT ? OFFSET ?", params=page).pl().to_dicts()
    return _paged("inputs.html", rows, total, query=request.args.to_dict())


def _paged(template: str, rows: list[dict[str, Any]], total: int, **more: object) -> str:
    pages = max(-(-total // find.PAGE_SIZE), 1)
    return render_template(
        template, rows=rows, total=total, page=find.page_number(request.args), pages=pages, **more
    )


@blueprint.get("/sentences/<sentence_id>")
def clip(sentence_id: str) -> str:
    project, connection, shown = desk().project, results(), passage(sentence_id, alone=False)
    recording_id, first = shown.recording["recording_id"], shown.sentences[0]
    query = "FROM training_prompts WHERE clip_id = ? ORDER BY variant"
    try:
        outline, unplayable = shown.outline(), None
    except MosscapError as error:
        outline, unplayable = "", error
    why = Explanation(desk().lineage, recording_id)
    return render_template(
        "clip.html",
        passage=shown,
        chosen=sentence_id,
        outline=outline,
        unplayable=unplayable,
        rows=connection.sql(query, params=[first["clip_id"]]).pl().to_dicts(),
        prompt=shown.clip and _fully_annotated(shown.clip),
        reasons=why.reasons([own["sentence_id"] for own in shown.sentences]),
        forms=[
            (SentenceForm(project, own), why.drop_effect(own["sentence_id"]))
            for own in _with_marks(shown.sentences, read_hearings(project.folder))
        ],
        speaker=SpeakerForm(project, connection, shown.recording, first),
        corrections=resolved(connection, project.corrections.of(recording_id)).by_sentence,
        phrases=sorted(project.lexicon.phrases),
    )


def _fully_annotated(clip: str) -> dict[str, Any] | None:
    try:
        return render_variant(clip, 0, AugmentSettings(enabled=False), desk().project.lexicon)
    except MosscapError:  # the lexicon has lost one of its phrases since the last run
        return None


@blueprint.get("/sentences/<sentence_id>/form")
def form(sentence_id: str) -> str:
    [own] = passage(sentence_id, alone=True).sentences
    effect = Explanation(desk().lineage, own["recording_id"]).drop_effect(sentence_id)
    return render_template("form.html", form=SentenceForm(desk().project, own), effect=effect)


@blueprint.get("/audio/<any(sentence, clip):extent>/<sentence_id>.wav")
def audio(extent: str, sentence_id: str) -> Response:
    """Audio is only ever named by sentence, never by path."""
    heard = passage(sentence_id, alone=extent == "sentence")
    return send_file(as_wav(heard.audio(heard.span)), mimetype="audio/wav")
