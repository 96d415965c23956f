"""From all the rows that name one file, to the parts of it that are wanted. No speech is wanted twice."""

import math
from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import dataclass, field

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.fields import LABEL_FIELDS, Annotations, AudioExcerpt
from mosscap_resources.sources.manifest import Listed
from mosscap_resources.sources.unused import Refusal, Unused
from mosscap_resources.system.files import printable_path

# Segmenters pad their spans, so neighbours may share this much.
_SHARED_MARGIN_S = 0.5
_ORIGINS = {"text": "text_from", "words": "text_from", "speaker": "speaker_from", "language": "language_from"}


@dataclass(slots=True)
class Merged:
    parts: dict[AudioExcerpt, Annotations] = field(default_factory=dict)
    refused: list[Refusal] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)


def with_origin(annotations: Annotations, origin: str) -> Annotations:
    return annotations | {column: origin for name, column in _ORIGINS.items() if name in annotations}


def add_text(annotations: Annotations, text: str) -> bool:
    """Enter a rival for the text. False if it says the same."""
    texts = (annotations["text"], *annotations.get("other_texts", ()))
    if any(text.split() == other.split() for other in texts):
        return False
    annotations |= {"other_texts": (*texts[1:], text), "text_from": "the best of several texts"}
    return True


def merge(rows: list[Listed]) -> Merged:
    """`rows` are in order of precedence."""
    if len(rows) == 1:
        return Merged({rows[0].excerpt: with_origin(rows[0].annotations, printable_path(rows[0].manifest))})
    merged = Merged()
    by_excerpt: dict[AudioExcerpt, list[Listed]] = {}
    for row in rows:
        by_excerpt.setdefault(row.excerpt, []).append(row)
    lenders = _take_lenders(by_excerpt, merged)
    for excerpt in _apart(by_excerpt, merged):
        lent = [row for row in lenders if row.excerpt.channel in {None, excerpt.channel}]
        merged.parts[excerpt] = _joined(lent, merged) | _joined(by_excerpt[excerpt], merged)
    return merged


def _take_lenders(by_excerpt: dict[AudioExcerpt, list[Listed]], merged: Merged) -> list[Listed]:
    """Where one manifest cuts a file up, another's row for all of it only adds its labels."""
    lenders = []
    for whole in [excerpt for excerpt in by_excerpt if excerpt.start_s is None]:
        cutters = {
            row.manifest
            for part, rows in by_excerpt.items()
            if part != whole and whole.channel in {None, part.channel}
            for row in rows
        }
        for row in [row for row in by_excerpt[whole] if cutters and row.manifest not in cutters]:
            labels = {name: value for name, value in row.annotations.items() if name in LABEL_FIELDS}
            lenders.append(row._replace(annotations=labels))
            if "text" in row.annotations:
                why = f"its text is for a whole file that {printable_path(min(cutters))} cuts up"
                merged.unused.append(Unused(row.place, why))
        by_excerpt[whole] = [row for row in by_excerpt[whole] if not cutters or row.manifest in cutters]
        if not by_excerpt[whole]:
            del by_excerpt[whole]
    return lenders


def _apart(by_excerpt: dict[AudioExcerpt, list[Listed]], merged: Merged) -> Iterator[AudioExcerpt]:
    """Taking the earliest end first refuses the one row whose wrong or missing time swallows others."""
    manifests = {
        name: at for at, name in enumerate(dict.fromkeys(r[0].manifest for r in by_excerpt.values()))
    }
    taken: dict[int | None, list[Listed]] = {}

    def precedence(row: Listed) -> tuple[int, float, float, bool]:
        return manifests[row.manifest], _end_s(row), -_start_s(row), row.excerpt.channel is None

    for row in sorted((rows[0] for rows in by_excerpt.values()), key=precedence):
        channel = row.excerpt.channel
        rivals = (rows for other, rows in taken.items() if None in {channel, other} or other == channel)
        if other := next(filter(None, (_overlapped(row, rows) for rows in rivals)), None):
            cause = " since it has no end" if row.excerpt.end_s is None else ""
            detail = f"{row.place}: its span overlaps that of {other.place}{cause}"
            merged.refused.append(Refusal(printable_path(row.path), RejectionReason.OVERLAPPING_ROW, detail))
        else:
            insort(taken.setdefault(channel, []), row, key=_start_s)
            yield row.excerpt


def _overlapped(row: Listed, taken: list[Listed]) -> Listed | None:
    at = bisect(taken, _start_s(row), key=_start_s)
    for other in taken[max(0, at - 1) : at + 1]:
        shared_s = min(_end_s(row), _end_s(other)) - max(_start_s(row), _start_s(other))
        shorter_s = min(_end_s(each) - _start_s(each) for each in (row, other))
        if shared_s > min(_SHARED_MARGIN_S, shorter_s / 2) + 1e-6:
            return other
    return None


def _start_s(row: Listed) -> float:
    return row.excerpt.start_s or 0.0


def _end_s(row: Listed) -> float:
    return row.excerpt.end_s or math.inf


def _joined(rows: list[Listed], merged: Merged) -> Annotations:
    """The first row to give a field decides it. Between texts, the speech will."""
    joined: Annotations = {}
    givers: dict[str, Listed] = {}
    for row in rows:
        given = dict(row.annotations)
        if "text" in given and "text" in joined and add_text(joined, given.pop("text")):
            given.pop("words", None)
            why = f"{givers['text'].place} has another text. The one that matches the speech is used"
            merged.unused.append(Unused(row.place, why))
        for name, value in given.items():
            if givers.setdefault(name, row) is not row and joined[name] != value:
                merged.unused.append(
                    Unused(row.place, f"{givers[name].place} has another {name}, and is used")
                )
        joined = with_origin(given, printable_path(row.manifest)) | joined
    return joined
