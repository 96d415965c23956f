"""Errors that are shown to users as one message, without a traceback."""

UNREADABLE = "unreadable"
"""The one reason that says nothing about a recording's content, so it must not be remembered."""


class MosscapError(Exception):
    """Stops the command. The message names the file or setting, the cause and, if known, the fix."""


class BadRecording(MosscapError):
    """Sets one recording aside; the run goes on. `reason` is the short code shown in `rejections`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


ONE_RECORDING_ERRORS = (BadRecording, ArithmeticError, LookupError, ValueError)
"""With what a bug in handling one odd recording raises. Anything else, such as a lost GPU, stops the run."""
