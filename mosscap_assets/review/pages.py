"""The pages that only read."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, current_app, render_template, request, send_file

from mosscap_assets.project import Project
from mosscap_assets.review import find, overview
from mosscap_assets.review.explanation import explain_sentences
from mosscap_assets.review.listening import as_wav, passage_of
from mosscap_assets.review.totals import resolved, totals
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import STORE_FOLDER

blueprint = Blueprint("pages", __name__)

NO_SENTENCE = "This project has no such sentence. A run may have replaced it."


def folder() -> Path:
    return current_app.config["PROJECT"]


@blueprint.get("/")
def home() -> str:
    published = sorted((folder() / STORE_FOLDER / "current").glob("*/*.parquet"))
    figures = _figures(folder(), tuple((path, path.stat().st_mtime_ns) for path in published))
    ends = Project.open(folder()).lexicon.words.dimensions
    return render_template("overview.html", bin=overview.BIN, ends=ends, **figures)


@lru_cache(maxsize=1)
def _figures(project: Path, _state: object) -> dict[str, Any]:
    with GRAPH.connect(project) as connection:
        aside = (
            "SELECT reason, count(*) FROM rejections WHERE sentence_id IS NULL GROUP BY 1 ORDER BY 2 DESC, 1"
        )
        return {
            "totals": totals(connection),
            "set_aside": [
                overview.Bar(why, count, {"reason": why}) for why, count in connection.sql(aside).fetchall()
            ],
            "charts": overview.charts(connection),
            "distributions": overview.distributions(connection),
        }


@blueprint.get("/sentences")
def sentences() -> str:
    with GRAPH.connect(folder()) as connection:
        rows, total = find.find_sentences(connection, request.args)
        return _paged("find.html", rows, total, choices=find.choices(connection))


@blueprint.get("/inputs")
def inputs() -> str:
    matching = "FROM rejections WHERE sentence_id IS NULL AND reason = coalesce(?, reason)"
    reason = request.args.get("reason")
    with GRAPH.connect(folder()) as connection:
        [(total,)] = connection.sql(f"SELECT count(*) {matching}", params=[reason]).fetchall()
        page = [reason, find.PAGE_SIZE, find.page_offset(request.args)]
        rows = connection.sql(f"{matching} ORDER BY source LIMIT ? OFFSET ?", params=page).pl().to_dicts()
    return _paged("inputs.html", rows, total)


def _paged(template: str, rows: list[dict[str, Any]], total: int, **more: object) -> str:
    pages = max(-(-total // find.PAGE_SIZE), 1)
    return render_template(
        template, rows=rows, total=total, page=find.page_number(request.args), pages=pages, **more
    )


@blueprint.get("/sentences/<sentence_id>")
def clip(sentence_id: str) -> str:
    project = Project.open(folder())
    with GRAPH.connect(folder()) as connection:
        passage = passage_of(connection, sentence_id) or abort(404, NO_SENTENCE)
        own = "WHERE recording_id = $1 AND clip_id = $2"
        ids = [passage.recording["recording_id"], passage.sentences[0]["clip_id"]]
        rows = connection.sql(f"FROM training_prompts {own} ORDER BY variant", params=ids).pl().to_dicts()
        stored = connection.sql(
            f"SELECT clip FROM stored_captions {own} AND clip NOTNULL", params=ids
        ).fetchall()
        corrections = resolved(connection, project.corrections)
    try:
        outline, unplayable = passage.outline(), None
    except MosscapError as error:
        outline, unplayable = "", error
    return render_template(
        "clip.html",
        passage=passage,
        chosen=sentence_id,
        outline=outline,
        unplayable=unplayable,
        rows=rows,
        prompt=stored and render_variant(stored[0][0], 0, AugmentSettings(enabled=False), project.lexicon),
        why=explain_sentences(project, passage.recording["recording_id"]),
        corrections=corrections.by_sentence,
        phrases=sorted(project.lexicon.phrases),
    )


@blueprint.get("/audio/<any(sentence, clip):extent>/<sentence_id>.wav")
def audio(extent: str, sentence_id: str) -> Response:
    """Audio is only ever named by sentence, never by path."""
    with GRAPH.connect(folder()) as connection:
        passage = passage_of(connection, sentence_id, alone=extent == "sentence") or abort(404, NO_SENTENCE)
    return send_file(as_wav(passage.audio(passage.span)), mimetype="audio/wav")
