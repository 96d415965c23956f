"""What every scorer offers. A scorer is one module that fits `Scorer`, and one line in the registry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.config.section import Section
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Wave

OwnSettings = TypeVar("OwnSettings", bound=Section)

SPEECH, NOISE, BURST = SOUNDS = ("speech", "noise", "burst")
"""The classes of a 10 ms frame. Speech includes its pauses and breaths."""
OUTBURSTS = ("sigh", "sob", "scream", "gasp", "panting")
"""The bursts that words can be spoken in, so that nothing tells where they end and the words begin."""
BURSTS = ("laughter", "cough", "throat_clearing", "sneeze", *OUTBURSTS)
UNCLEAR, OTHER = "unclear", "other"
"""The kinds of a likely burst that cannot be named, and of a loud sound that is no burst."""
SOUND_FRAMES_PER_S = 100
EMBEDDING_SIZE, EMBEDDING_STEPS = 128, 100
"""An embedding is about 1 long, and each of its values is stored as a whole number of hundredths."""
FrameProbabilities = NDArray[np.float32]
"""One row per 10 ms frame, one column per name in SOUNDS."""


class SoundEvent(NamedTuple):
    kind: str
    """A burst's name, UNCLEAR or OTHER."""
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Scored:
    values: NDArray[np.float32]
    """One row a wave, one column per name in SCORES; NaN for a score this scorer does not produce."""
    extras: Mapping[str, NDArray[np.floating]] = field(default_factory=dict)
    """Those of SPEAKER_SCORES and LOG_ODDS that the scorer has, with a value for each wave."""
    music: Sequence[float] = ()
    """The probability of music under each wave, if the scorer detects music."""
    burst: Sequence[str | None] = ()
    """The class of the clearest vocal burst located in each wave, if the scorer locates any."""
    probabilities: Sequence[FrameProbabilities] = ()
    """From a model that `ClassifiesFrames`: what `classify_frames` gives for each wave."""
    embeddings: NDArray[np.int8] | None = None
    """One row a wave, from a scorer that `Embeds`."""


@dataclass(frozen=True)
class Verification:
    """What `mosscap verify` asks of each of a scorer's scores."""

    lowest_r: float
    largest_error: float | None = None
    """As a share of the score's range; None for a scorer that is not meant to give the same values."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Laid over the scorer's own, to leave out work that gives no score."""
    caveat: str = ""
    share: float = 1.0
    """The share of the judged scores that must reach the bar."""
    needs_self_check: bool = False
    """Whether its weights come from outside, and so are tried on known speech before their first use."""


class ScoringModel(Protocol):
    def score(self, waves: Sequence[Wave]) -> Scored:
        """Rate each sentence. A wave's scores never depend on the other waves."""


@runtime_checkable
class ClassifiesFrames(Protocol):
    """A scoring model that can also tell, frame by frame, a burst from speech and noise."""

    def classify_frames(self, waves: Sequence[Wave]) -> list[FrameProbabilities]:
        """Waves are up to 40 s long. A wave's probabilities never depend on the other waves."""

    def classify_sounds(self, waves: Sequence[Wave]) -> NDArray[np.floating]:
        """Each wave is one sound. A row has the probability of each of BURSTS, and the rest is of none."""


@runtime_checkable
class LocatesBursts(Protocol):
    """A scoring model that proposes bursts under names of its own, and may take a word for one."""

    def locate(self, waves: Sequence[Wave]) -> list[list[SoundEvent]]:
        """Waves are up to 10 s long. A wave's bursts never depend on the other waves."""


@runtime_checkable
class UsesClient(Protocol):
    """A scorer that does much CPU work, and so runs on the workers. Others run whole where the models are."""

    def load_with_client(self, settings: Any, compute: ComputeSettings, client: ModelClient) -> ScoringModel:
        """Like `load`, but the model sends its encoder's work through `client`."""


@runtime_checkable
class ClassifiesEmotions(Protocol):
    """A scorer that stores LOG_ODDS, so that its emotions can be judged against each speaker."""

    def plain_log_odds(self, settings: Any) -> Mapping[str, float]:
        """Those of an average speaker's plainest sentences. Empty where they are not known."""


@runtime_checkable
class HearsBursts(Protocol):
    def hears_bursts(self, settings: Any) -> bool:
        """Whether a sentence in which it finds none of BURSTS can be taken to have none."""


@runtime_checkable
class Embeds(Protocol):
    """A scorer that gives each sentence an embedding, from which a user's labels can be learnt."""

    def embedding_identity(self) -> str:
        """Changes when the embeddings' meaning does."""

    def ordinary_embeddings(self) -> NDArray[np.int8]:
        """Those of ordinary speech by many speakers."""


class Scorer(Protocol[OwnSettings]):
    """Importing a scorer loads no model library: every command imports them all."""

    SETTINGS: type[OwnSettings]
    """Its table in mosscap.toml, which has the scorer's name."""
    VERIFICATION: Verification

    def identity(self, settings: OwnSettings, compute: ComputeSettings) -> str:
        """A key that changes exactly when the scores would. It downloads nothing."""

    def prepare(self, settings: OwnSettings) -> None:
        """Fetch and check the weights, or raise MosscapError."""

    def load(self, settings: OwnSettings, compute: ComputeSettings) -> ScoringModel:
        """Called for every batch, so it caches."""

    def scales(self, settings: OwnSettings) -> Sequence[str]:
        """The names of baselines that fit its scores; any other is refused. New ones get the first."""

    def errors(self, settings: OwnSettings) -> Mapping[str, float]:
        """How far its scores are off, where known. A baseline of the user's own sentences allows for that."""

    def reference_baseline(self, settings: OwnSettings) -> Path:
        """Its scores on ordinary speech."""

    def baseline_identity(self, settings: OwnSettings) -> str:
        """A key of the reference baseline. It downloads nothing."""
