"""Errors that are shown to users as one message, without a traceback."""

from typing import TYPE_CHECKING

from mosscap_resources.rejections import RejectionReason

if TYPE_CHECKING:
    from pydantic import ValidationError


class MosscapError(Exception):
    """Stops the command. The message names the file or setting, the cause and, if known, the fix."""

    def __init__(self, *arguments: object, in_ui: str = "") -> None:
        """`in_ui` is the message for Dagster, where this one names an option of the command line."""
        super().__init__(*arguments)
        self.in_ui = in_ui


class NothingToExport(MosscapError):
    """Every input was rejected."""


class BadRecording(MosscapError):
    """Rejects one recording; the run goes on. The detail defaults to the reason's description."""

    def __init__(self, reason: RejectionReason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail or reason.description

    def __str__(self) -> str:
        return self.detail


def first_problem(error: "ValidationError", *parents: str) -> str:
    """The first invalid field, by its dotted path under `parents`, and what is wrong with it."""
    problem = error.errors()[0]
    field = ".".join([*parents, *map(str, problem["loc"])])
    return f"{field}: {problem['msg']}" if field else problem["msg"]


ONE_RECORDING_ERRORS = (BadRecording, ArithmeticError, LookupError, ValueError)
"""These stop one recording alone, even if a bug raised them. Any other, like a lost GPU, stops the run."""
