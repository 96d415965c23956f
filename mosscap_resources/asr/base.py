"""What every ASR back end offers. One is a module that fits `Backend`, and a line in the registry."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Wave, Word

MAX_WINDOW_S = 30.0


class Recognizer(Protocol):
    def transcribe(self, waves: Sequence[Wave], language: str) -> list[list[Word]]:
        """The timed words of each wave, which lasts at most MAX_WINDOW_S.

        Times count from the wave's start. Confidence is a probability, or None where the back end
        has none. A wave's words never depend on the other waves.
        """


@runtime_checkable
class TextScorer(Protocol):
    """A recogniser that can also tell how well a given text fits the speech."""

    def log_likelihoods(
        self, waves: Sequence[Wave], texts: Sequence[Sequence[str]], language: str
    ) -> list[list[float]]:
        """For each wave, the log probability of each of its texts."""


class Backend(Hashable, Protocol):
    """Importing a back end loads no model library: every command imports them all."""

    @property
    def VERSION(self) -> int:
        """Raise it when the back end would give other words or times, so that stored results are redone."""

    @property
    def DEFAULT_MODEL(self) -> str:
        """What an empty `asr.model` stands for."""

    @property
    def REVISIONS(self) -> Mapping[str, str]:
        """The pinned commit of each Hub model that has one."""

    @property
    def LANGUAGES(self) -> frozenset[str] | None:
        """What an empty `asr.languages` stands for; None is every language."""

    def prepare(self, model: str) -> None:
        """Fetch and check the weights, or raise MosscapError."""

    def load(self, model: str, compute: ComputeSettings) -> Recognizer:
        """Called once per process: the registry keeps the result."""
