"""Merges the manifest rows that name one file into excerpts of it, so that no speech is used twice."""

import math
import re
from bisect import bisect, insort
from collections.abc import Iterator

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.fields import DIRECTION_FIELDS, LABEL_FIELDS, Annotations, AudioExcerpt
from mosscap_resources.sources.manifest import ManifestRow
from mosscap_resources.sources.result import ScanResult
from mosscap_resources.system.files import printable_path

# Segmenters pad their spans, so neighbours may share this much.
_SHARED_MARGIN_S = 0.5
_ORIGINS = {
    **{"text": "text_from", "words": "text_from", "speaker": "speaker_from", "language": "language_from"},
    **dict.fromkeys(("supplied_emotion", "supplied_caption"), "labels_from"),
}
_OF_A_WHOLE_FILE = (*LABEL_FIELDS, *DIRECTION_FIELDS.values())

RowsByExcerpt = dict[AudioExcerpt, list[ManifestRow]]


def with_origin(annotations: Annotations, origin: str) -> Annotations:
    return annotations | {column: origin for name, column in _ORIGINS.items() if name in annotations}


def have_same_words(text: str, other: str) -> bool:
    return re.findall(r"\w+", text.casefold()) == re.findall(r"\w+", other.casefold())


def add_alternative_text(annotations: Annotations, text: str) -> bool:
    """Returns False, and adds nothing, if the annotations already have this text."""
    texts = (annotations["text"], *annotations.get("other_texts", ()))
    if any(have_same_words(text, other) for other in texts):
        return False
    annotations |= {"other_texts": (*texts[1:], text), "text_from": "the best of several texts"}
    return True


def merge(rows: list[ManifestRow], result: ScanResult) -> dict[AudioExcerpt, Annotations]:
    """`rows` are in order of precedence. Overlaps and disagreements are reported to `result`."""
    if len(rows) == 1:
        return {rows[0].excerpt: with_origin(rows[0].annotations, printable_path(rows[0].manifest))}
    by_excerpt: RowsByExcerpt = {}
    for row in rows:
        by_excerpt.setdefault(row.excerpt, []).append(row)
    whole_file_rows = _take_whole_file_labels(by_excerpt, result)
    parts = {}
    for excerpt in _without_overlaps(by_excerpt, result):
        shared = [row for row in whole_file_rows if row.excerpt.channel in {None, excerpt.channel}]
        parts[excerpt] = _merge_annotations(shared, result) | _merge_annotations(by_excerpt[excerpt], result)
    return parts


def _take_whole_file_labels(by_excerpt: RowsByExcerpt, result: ScanResult) -> list[ManifestRow]:
    """Where one manifest cuts a file up, another's row for all of it only adds its labels."""
    whole_file_rows = []
    for whole in [excerpt for excerpt in by_excerpt if excerpt.start_s is None]:
        segmenting = {
            row.manifest
            for part, rows in by_excerpt.items()
            if part != whole and whole.channel in {None, part.channel}
            for row in rows
        }
        for row in [row for row in by_excerpt[whole] if segmenting and row.manifest not in segmenting]:
            labels = {name: value for name, value in row.annotations.items() if name in _OF_A_WHOLE_FILE}
            whole_file_rows.append(row._replace(annotations=labels))
            if "text" in row.annotations:
                cause = f"its text is for a whole file that {printable_path(min(segmenting))} cuts up"
                result.add_unused(row.location, cause)
        by_excerpt[whole] = [row for row in by_excerpt[whole] if not segmenting or row.manifest in segmenting]
        if not by_excerpt[whole]:
            del by_excerpt[whole]
    return whole_file_rows


def _without_overlaps(by_excerpt: RowsByExcerpt, result: ScanResult) -> Iterator[AudioExcerpt]:
    """Rows are accepted by earliest end, so that a row with a wrong or missing end is the one rejected."""
    manifests = {
        name: at for at, name in enumerate(dict.fromkeys(r[0].manifest for r in by_excerpt.values()))
    }
    accepted: dict[int | None, list[ManifestRow]] = {}

    def precedence(row: ManifestRow) -> tuple[int, float, float, bool]:
        return manifests[row.manifest], _end_s(row), -_start_s(row), row.excerpt.channel is None

    for row in sorted((rows[0] for rows in by_excerpt.values()), key=precedence):
        channel = row.excerpt.channel
        candidates = (
            rows for other, rows in accepted.items() if None in {channel, other} or other == channel
        )
        if other := next(filter(None, (_find_overlap(row, rows) for rows in candidates)), None):
            cause = " since it has no end" if row.excerpt.end_s is None else ""
            detail = f"{row.location}: its span overlaps that of {other.location}{cause}"
            result.reject(row.path, RejectionReason.OVERLAPPING_ROW, detail)
        else:
            insort(accepted.setdefault(channel, []), row, key=_start_s)
            yield row.excerpt


def _find_overlap(row: ManifestRow, accepted: list[ManifestRow]) -> ManifestRow | None:
    at = bisect(accepted, _start_s(row), key=_start_s)
    for other in accepted[max(0, at - 1) : at + 1]:
        shared_s = min(_end_s(row), _end_s(other)) - max(_start_s(row), _start_s(other))
        shorter_s = min(_end_s(each) - _start_s(each) for each in (row, other))
        if shared_s > min(_SHARED_MARGIN_S, shorter_s / 2) + 1e-6:
            return other
    return None


def _start_s(row: ManifestRow) -> float:
    return row.excerpt.start_s or 0.0


def _end_s(row: ManifestRow) -> float:
    return row.excerpt.end_s or math.inf


def _merge_annotations(rows: list[ManifestRow], result: ScanResult) -> Annotations:
    """The first row to give a field decides it. All texts are kept, for alignment to pick the best match."""
    annotations: Annotations = {}
    origins: dict[str, ManifestRow] = {}
    for row in rows:
        given = dict(row.annotations)
        if "text" in given and "text" in annotations and add_alternative_text(annotations, given.pop("text")):
            given.pop("words", None)
            cause = f"{origins['text'].location} has another text. The one that matches the speech is used"
            result.add_unused(row.location, cause)
        for name, value in given.items():
            if origins.setdefault(name, row) is not row and annotations[name] != value:
                cause = f"{origins[name].location} has another {name.removeprefix('supplied_')}, and is used"
                result.add_unused(row.location, cause)
        annotations = with_origin(given, printable_path(row.manifest)) | annotations
    return annotations
