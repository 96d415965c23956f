"""The names that a manifest's columns go by, and what an unknown name probably stands for."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

# Where a row has several names of one field, the earlier wins.
FIELD_NAMES = {
    "audio": """audio audio_filepath audio_file_path audio_path audio_file audio_filename wav wav_path
        wav_file wav_filename path filepath file_path file file_name filename""",
    "text": "text transcript raw_transcription transcription sentence raw_text",
    "normalized_text": """normalized_text text_normalized normalised_text text_normalised
        normalized_transcript normalized_transcription spoken_text""",
    "language": "language lang language_code locale source_lang",
    "speaker": "speaker speaker_id speaker_name spk spk_id client_id character",
    "speaker_count": "speaker_count num_speakers n_speakers number_of_speakers speakers",
    "gender": "gender sex",
    "age": "age",
    "domain": "domain",
    "scene": "scene",
    "persona": "persona",
    "emotion": """emotion emotion_label emotion_name emotion_class emotion_category emo emotions mood feeling
        style speaking_style style_label label""",
    "intensity": "intensity emotion_intensity emotional_intensity emotion_level strength",
    "caption": "caption style_caption style_prompt direction",
    "start": "start start_s start_time begin begin_time offset",
    "end": "end end_s end_time stop",
    "duration": "duration duration_s",
    "start_ms": "start_ms start_time_ms offset_ms",
    "end_ms": "end_ms end_time_ms",
    "duration_ms": "duration_ms",
    "channel": "channel channel_index channel_id channel_selector",
    "up_votes": "up_votes",
    "down_votes": "down_votes",
    "words": "words word_times word_timestamps",
}
_FIELD_AND_RANK = {
    name.replace("_", ""): (field, rank)
    for field, names in FIELD_NAMES.items()
    for rank, name in enumerate(names.split())
}
# Too vague to be read as the field, but what it is most likely to mean.
_HINTS = {
    "start": "from in since onset t0 tmin xmin st von anfang debut début inicio inizio",
    "end": "to out until till finish tmax xmax et bis fin fine",
    "duration": "dur length len dauer",
    "speaker": "voice actor narrator reader talker who",
    "text": "utterance words_spoken script line",
}
_HINTED = {name.replace("_", ""): field for field, names in _HINTS.items() for name in names.split()}
# As in source_start and start_page: a place in something other than this recording.
_ELSEWHERE = {"source", "src", "orig", "original", "parent", "year", "date", "page", "line", "char", "byte"}
_OTHER_WORDS = {"stars", "ind", "step"}


@lru_cache(maxsize=4096)
def _lookup(name: str) -> tuple[str, int] | None:
    return _FIELD_AND_RANK.get(_plain(name[:80]))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"[\W_]+(s|secs?|seconds)\W*$", "", name.casefold()))


def field_of(name: str) -> str | None:
    return (_lookup(name) or (None,))[0]


def columns_of(names: Iterable[str]) -> dict[str, str]:
    """Each known field's column. Letter case, spaces and a unit of seconds are ignored."""
    return _columns_of(tuple(names))


@lru_cache(maxsize=256)
def _columns_of(names: tuple[str, ...]) -> dict[str, str]:
    known = [(found, position, name) for position, name in enumerate(names) if (found := _lookup(name))]
    return {field: name for (field, _), _, name in sorted(known, reverse=True)}


def repeated_column(names: list[str]) -> str | None:
    keys = [_lookup(name) for name in names]
    return next((name for name, key in zip(names, keys, strict=True) if key and keys.count(key) > 1), None)


def nearest_field(name: str) -> str | None:
    """For a misspelling, another word for it, or a longer name that holds a known one."""
    plain, words = _plain(name[:80]), re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if plain in _OTHER_WORDS or _ELSEWHERE.intersection(words):
        return None
    if hinted := _HINTED.get(plain) or _HINTED.get(re.sub("(time|ms)$|^time", "", plain)):
        return hinted
    if close := extractOne(plain, list(_FIELD_AND_RANK), scorer=OSA.normalized_similarity, score_cutoff=0.66):
        return _FIELD_AND_RANK[close[0]][0]
    return next(filter(None, map(field_of, words)), None)
