"""Audio with what is known about it, from score files, manifests or a project's own scores."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import duckdb
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mosscap_assets.alignment.speakers import DETECTED_SPEAKER
from mosscap_assets.captioning.score_files import Row, read_rows, scores_in
from mosscap_assets.captioning.speakers.person import supplied_age
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import AudioRef
from mosscap_resources.scorers.catalog import EMOTIONS, RANGES, SCORES, score_named
from mosscap_resources.system.hashing import file_digest

VOTED_EMOTIONS = {
    "anger": "Anger",
    "disgust": "Disgust",
    "fear": "Fear",
    "happiness": "Elation",
    "sadness": "Sadness",
}
_OTHER_NAMES = {
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "happy": "happiness",
    "joy": "happiness",
    "elation": "happiness",
    "sad": "sadness",
}
UNKNOWN_EMOTION = "unknown"
"""The label of a performance whose emotion nobody named. It is neither plain speech nor any class."""
_IS_MALE = {"male": True, "m": True, "female": False, "f": False}
# A manifest may use other keys for its own ends, such as "scores" for sound quality.
_LAION_KEYS = ("voicenet", "emotions", "genuineness", "blend")
_OVERSHOOT = 2.0  # LAION's heads are unclamped
_AUDIO_SUFFIXES = (".mp3", ".flac", ".wav", ".ogg", ".opus", ".m4a")
_SCORE_COLUMNS = ", ".join(f's."{name}"' for name in SCORES)
SENTENCE_COLUMNS = """a.recording_id, a.speaker, a.cut_start_s, a.cut_end_s, r.mix,
r.path, r.member_offset, r.member_size, r.span_start_s, r.span_end_s"""
"""What `sentence_example` takes, from `sentences a` and `raw_audio r`."""
# Ordered by a hash, so that a limit takes the same fair sample every time.
_SCORED_SENTENCES = f"""
SELECT {SENTENCE_COLUMNS}, {_SCORE_COLUMNS}
FROM sentence_scores s
JOIN sentences a ON a.sentence_id = s.sentence_id
JOIN raw_audio r ON r.recording_id = s.recording_id
WHERE s.scorer <> 'probe'
ORDER BY md5(s.sentence_id)
LIMIT ?
"""


@dataclass(frozen=True, slots=True)
class Example:
    audio: AudioRef
    content_id: str
    speaker: str
    collection: str
    """Its set. Sets are weighed against each other, so that a large one does not drown the rest."""
    scores: dict[str, float] = field(default_factory=dict)
    """LAION's scores, as far as they are known."""
    top_emotions: dict[str, float] | None = None
    """Where only LAION's most salient emotions were kept. A missing one is unknown, not zero."""
    votes: dict[str, float] | None = None
    """The share of listeners who heard each of VOTED_EMOTIONS' values."""
    emotion: str | None = None
    """What the speaker meant: one of VOTED_EMOTIONS' values, `neutral`, UNKNOWN_EMOTION or any other word."""
    is_male: bool | None = None
    age: float | None = None
    """In years."""
    sentence: tuple[float, float] | None = None
    """For a project's sentence: its cut within the recording, used exactly as it is."""
    mix: tuple[float, ...] = (1.0,)
    speaker_is_named: bool = True
    """False where the speaker is only known within one recording."""

    @property
    def names(self) -> tuple[str, str, str]:
        """What it can be held out by."""
        return self.collection, self.speaker, Path(self.audio.path).name

    @property
    def is_ordinary(self) -> bool:
        """Speech that nobody acted or rated for emotion."""
        return not (self.emotion or self.votes)

    @property
    def is_unlabelled(self) -> bool:
        """Ordinary, and not scored either, so it is taken as plain speech."""
        return self.is_ordinary and not self.scores

    @property
    def is_acted_neutral(self) -> bool:
        return (
            self.emotion == "neutral" if self.emotion else bool(self.votes and sum(self.votes.values()) < 0.5)
        )


_Text = Annotated[str | None, BeforeValidator(lambda value: None if value is None else str(value))]


class _Labels(BaseModel):
    """What a row says beside its scores."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    id: _Text = None
    speaker: _Text = None
    gender: _Text = None
    age: _Text = None
    audio: str | None = None
    set: str | None = None
    emotion: str | None = None
    votes: dict[str, Annotated[float, Field(ge=0)]] | None = None


def read_targets(file: Path) -> tuple[list[Example], int]:
    """The file's examples, and how many of its rows have scores but no audio."""
    rows = list(read_rows(file, lambda row, _: _file_example(row, file)))
    examples = [example for example in rows if example]
    if not examples:
        raise MosscapError(
            f"{file} has no row with audio. Give each row an `audio` path, or put audio/<id>.mp3 beside it."
        )
    return examples, len(rows) - len(examples)


def project_examples(connection: duckdb.DuckDBPyConnection, project: Path, limit: int) -> list[Example]:
    rows = connection.execute(_SCORED_SENTENCES, [limit]).fetchall()
    if not rows:
        raise MosscapError(
            f"{project} has no sentence scored by laion or ears, so there is nothing to fit to. "
            f"Score a sample first: mosscap run -p {project} --set scoring.scorer=ears"
        )
    return [
        replace(
            sentence_example(*row[: -len(SCORES)]),
            scores={name: v for name, v in zip(SCORES, row[-len(SCORES) :], strict=True) if v is not None},
        )
        for row in rows
    ]


def without(examples: Sequence[Example], patterns: Collection[str]) -> list[Example]:
    """Leave out the sets, speakers and files that match. A misspelt name would spoil a test: an error."""
    known = {name for example in examples for name in example.names}
    matches = {p: {p} if p in known else {name for name in known if fnmatchcase(name, p)} for p in patterns}
    if unknown := sorted(pattern for pattern, names in matches.items() if not names):
        raise MosscapError(
            f"--hold-out {', '.join(unknown)}: no set, speaker or file in the targets has that name."
        )
    held_out = set().union(*matches.values())
    return [example for example in examples if held_out.isdisjoint(example.names)]


def _file_example(row: Row, file: Path) -> Example | None:
    try:
        labels = _Labels.model_validate(row)
    except ValidationError as error:
        first = error.errors()[0]
        raise MosscapError(": ".join([*map(str, first["loc"]), first["msg"]])) from None
    path = _audio_path(labels, file.parent)
    if path is None:
        return None
    scores, top_emotions = _scores_and_top_emotions(row)
    # Emilia's clip names are the speaker's name and a running number.
    in_id = re.fullmatch(r"(.+)_W\d{6}", labels.id or "")
    speaker = labels.speaker or (in_id and in_id[1])
    content_id = file_digest(path)
    return Example(
        audio=AudioRef(str(path)),
        content_id=content_id,
        speaker=speaker or content_id,
        speaker_is_named=bool(speaker),
        collection=labels.set or f"{file.resolve().parent.name}/{file.stem}",
        scores=scores,
        top_emotions=top_emotions,
        votes=_shares(labels.votes) if labels.votes else None,
        emotion=_emotion_name(labels.emotion) if labels.emotion else None,
        is_male=_IS_MALE.get((labels.gender or "").strip().lower()),
        age=_years(labels.age),
    )


def _audio_path(labels: _Labels, folder: Path) -> Path | None:
    if labels.audio:
        path = (folder / labels.audio).resolve()
        if not path.is_file():
            raise MosscapError(f"{path} does not exist.")
        return path
    if not labels.id:
        raise MosscapError("a row needs `audio` or `id`.")
    beside = (folder / "audio" / f"{labels.id}{suffix}" for suffix in _AUDIO_SUFFIXES)
    return next((path.resolve() for path in beside if path.is_file()), None)


def _scores_and_top_emotions(row: Row) -> tuple[dict[str, float], dict[str, float] | None]:
    scores = scores_in(row, _LAION_KEYS)
    for name, value in scores.items():
        # Tighter than for a caption: one wild target bends a head for every sentence.
        low, high = RANGES[name]
        if not low - _OVERSHOOT <= value <= high + _OVERSHOOT:
            raise MosscapError(f"{name} is {value:g}, far outside its scale of {low:g} to {high:g}.")
    if scores.keys() >= set(EMOTIONS):
        return scores, None
    # Fewer than all 40 are the most salient ones, unless `voicenet` lists them as scores like any other.
    measured = {score_named(name) for name in row.get("voicenet") or ()}
    top = {name: scores.pop(name) for name in EMOTIONS if name in scores and name not in measured}
    return scores, top if top or row.get("emotions") is not None else None


def _years(age: str | None) -> float | None:
    if (known := supplied_age(age)) or not re.search(r"\d", age or ""):
        return known and known.years
    raise MosscapError(f"age is {age}, which is not an age in years. Leave it out where it is unknown.")


def _emotion_name(word: str) -> str:
    word = _OTHER_NAMES.get(word.lower(), word.lower())
    return VOTED_EMOTIONS.get(word, word)


def _shares(votes: dict[str, float]) -> dict[str, float] | None:
    """Votes may be counts or shares."""
    total = sum(votes.values())
    if not total:
        return None
    return {
        name: sum(count for word, count in votes.items() if _emotion_name(word) == name) / total
        for name in VOTED_EMOTIONS.values()
    }


def sentence_example(
    recording_id: str, speaker: str | None, start_s: float, end_s: float, mix: list[float], *audio: Any
) -> Example:
    is_named = speaker is not None and not re.fullmatch(DETECTED_SPEAKER, speaker)
    return Example(
        audio=AudioRef(*audio),
        content_id=recording_id,
        speaker=speaker if speaker and is_named else f"{recording_id}/{speaker}",
        speaker_is_named=is_named,
        collection="project",
        sentence=(start_s, end_s),
        mix=tuple(mix),
    )
