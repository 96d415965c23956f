"""The review server: who may talk to it, and how errors are shown."""

import secrets
from pathlib import Path

import duckdb
from flask import Flask, Response, abort, current_app, render_template, request
from werkzeug.exceptions import HTTPException

from mosscap_assets.review.pages import audit, browse, corrections, evaluations, labelling, settings
from mosscap_assets.review.state import ReviewState, review_state, snapshot
from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.catalog import score_label
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.loopback import HOST
from mosscap_resources.text.formatting import counted

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
READ_ATTEMPTS = 3


class ReviewApp(Flask):
    def dispatch_request(self):  # type: ignore[no-untyped-def]
        """A run may replace a part between a query's listing and its read, so reads are tried again."""
        for _ in range(READ_ATTEMPTS - 1 if request.method == "GET" else 0):
            try:
                return super().dispatch_request()
            except (duckdb.IOException, FileNotFoundError):
                continue
        return super().dispatch_request()


def create_app(folder: Path) -> Flask:
    app = ReviewApp(__name__)
    app.config.update(
        STATE=ReviewState(folder.resolve()),
        # Any other host name is a page elsewhere that had its name pointed at this machine.
        TRUSTED_HOSTS=[HOST, "localhost"],
        MAX_CONTENT_LENGTH=100_000,
        TOKEN=secrets.token_urlsafe(),
    )
    app.jinja_env.filters.update(
        clock=_clock, counted=counted, digest=digest, score_label=score_label, reason=_reason
    )
    app.jinja_env.globals.update(result_status=browse.result_status, snapshot=snapshot)
    app.before_request(_accept_changes_from_own_page)
    app.after_request(_add_headers)
    app.register_error_handler(
        MosscapError, lambda error: (render_template("error.html", message=error), 400)
    )
    for status in (403, 404, 409):
        app.register_error_handler(status, _show_refusal)
    for module in (browse, corrections, settings, audit, labelling, evaluations):
        app.register_blueprint(module.blueprint)
    return app


def _accept_changes_from_own_page() -> None:
    if request.method == "POST":
        own_origin = request.origin in (None, request.host_url.rstrip("/"))
        token = request.form.get("token", "").encode()
        if not (own_origin and secrets.compare_digest(token, current_app.config["TOKEN"].encode())):
            abort(403, "This change did not come from the current review page. Reload it and try again.")


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60:,}:{minutes % 60:02}:{second:02}"


def _reason(name: str) -> str:
    """What a rejection reason means, and nothing for any other name."""
    known = {reason.value: reason.description for reason in RejectionReason}
    return known.get(name, "").format(captions=review_state().project.settings.captions)


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response


def _show_refusal(error: HTTPException) -> tuple[str, int]:
    return render_template("error.html", message=error.description), error.code or 400
