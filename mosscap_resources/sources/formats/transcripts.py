"""One recording's transcript: plain text, HTK's or Audacity's timed .lab, or subtitles.

Subtitles are SRT, WebVTT or SubStation. Only the formats' own syntax is taken out of their text.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median

from mosscap_resources.records import Cue
from mosscap_resources.sources.formats.fields import plain_text, transcript
from mosscap_resources.sources.formats.table import (
    FormatError,
    InputFile,
    ManifestTable,
    NoLabelsError,
    RawRow,
    read_whole_text,
)

_TIMED = re.compile(r"(\d{1,15}(?:[.,]\d+)?)\s+(\d{1,15}(?:[.,]\d+)?)(?:\s+(.*))?")
_HTK_TICKS_PER_S = 10_000_000
SILENCES = {"", "sil", "sp", "pau", "spn", "h#", "<sil>", "<eps>", "<p:>", "silb", "sile", "ap"}
_MAX_LETTERS_PER_S = 100
_LONGEST_PHONE_S = 0.13

_TIMES = r"(?=[ \t]*[\d:.,]+[ \t]*-+>)"
_TIME = r"(?:\d+:\d\d?:\d\d?[.,]\d+|\d\d:\d\d\.\d\d+)"
_BROKEN_TIMES = re.compile(rf"^(?![ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME})[ \t]*\d+:.*-->.*", re.MULTILINE)
_CUE_NAME = re.compile(rf"\n\n(?:\d+\n+|(?!.*->).+\n)?{_TIMES}")
_COMMENT = re.compile(rf"\n\n(?:NOTE|STYLE|REGION)\b.*(?:\n(?!{_TIMES}).+)*")
_VOICE = re.compile(r"<v(?:\.[^\s>]{0,99})?\s([^<>]{1,200})>", re.IGNORECASE)
_STYLE = re.compile(
    r"<rt>[^<]*|</?(?:[bciusv]|font|lang|ruby|rt|span)(?:[\s.][^<>]{0,200})?>|<[\d:.]{5,20}>", re.IGNORECASE
)


def read_transcript(file: InputFile) -> ManifestTable:
    return ManifestTable([RawRow(1, {"text": read_whole_text(file.path)})])


def read_lab(file: InputFile) -> ManifestTable:
    lines = [line for line in transcript(read_whole_text(file.path)).splitlines() if line]
    if "#" in lines[:5]:
        raise NoLabelsError(file.path, None, "it lists phones, not words")  # Festival's header ends so.
    timed = [match for line in lines if (match := _TIMED.fullmatch(line))]
    if len(timed) < len(lines) or not (cues := _lab_cues(timed)):
        return read_transcript(file)
    if _are_phones(cues):
        raise NoLabelsError(file.path, None, "it lists phones, not words")
    if any(len(cue.text) > _MAX_LETTERS_PER_S * (cue.end_s - cue.start_s) for cue in cues):
        # The numbers count something else, or are said. The aligner can hear which.
        words = " ".join(cue.text for cue in cues)
        return ManifestTable([RawRow(1, {"text": words})]) if len(lines) > 1 else read_transcript(file)
    if any(" " in cue.text for cue in cues):
        return ManifestTable([RawRow(1, {"cues": tuple(cues)})])
    return ManifestTable([RawRow(1, {"words": [[cue.text, cue.start_s, cue.end_s] for cue in cues]})])


def _lab_cues(lines: list[re.Match[str]]) -> list[Cue]:
    unit = _HTK_TICKS_PER_S if all((line[1] + line[2]).isdigit() for line in lines) else 1
    cues = []
    for line in lines:
        start_s, end_s = (float(time.replace(",", ".")) / unit for time in line.group(1, 2))
        cues.append(Cue(start_s, end_s, transcript(line[3] or "")))
    return sorted((cue for cue in cues if cue.text.lower() not in SILENCES), key=lambda cue: cue.start_s)


def _are_phones(cues: list[Cue]) -> bool:
    if re.match(r"\S+-\S+\+\S+", cues[0].text):  # With their neighbours, as in HTS.
        return True
    short = sum(len(cue.text.rstrip("012")) <= 2 for cue in cues) >= 0.8 * len(cues)
    return len(cues) > 2 and short and median(cue.end_s - cue.start_s for cue in cues) < _LONGEST_PHONE_S


def read_subtitles(file: InputFile) -> ManifestTable:
    cues = sorted(dict.fromkeys(_subtitle_cues(file)), key=lambda cue: cue.start_s)
    if not cues:
        raise NoLabelsError(file.path, None, "it holds no subtitles")
    return ManifestTable([RawRow(1, {"cues": tuple(_without_scrolled_lines(cues))})])


def _subtitle_cues(file: InputFile) -> Iterator[Cue]:
    import pysubs2

    text = read_whole_text(file.path)
    if file.name.endswith((".ass", ".ssa")):
        kind = file.name[-3:]
    else:
        # People save one format under the other's suffix. Only WebVTT may leave out the hours.
        kind = "vtt" if re.search(r"^[ \t]*\d\d:\d\d\.\d+[ \t]*-->", text, re.MULTILINE) else "srt"
        if broken := _BROKEN_TIMES.search(text):
            cause = f"{broken[0][:60]!r} should look like 00:01:02,500 --> 00:01:04,000"
            raise FormatError(file.path, text.count("\n", 0, broken.start()) + 1, cause)
        text = _renumber_cues(text)
    try:
        events = pysubs2.SSAFile.from_string(text, kind, keep_html_tags=True)
    except (pysubs2.Pysubs2Error, ValueError, LookupError) as error:
        raise FormatError(file.path, None, f"these are not valid subtitles: {error}") from error
    for event in events:
        if not (event.is_comment or event.is_drawing):
            unnamed, *named = _VOICE.split(event.plaintext)
            for voice, words in [(event.name, unnamed), *zip(named[::2], named[1::2], strict=True)]:
                lines = transcript(html.unescape(_STYLE.sub("", re.sub(r"(?i)<br ?/?>", "\n", words))))
                if lines:
                    speaker = plain_text("a voice", html.unescape(voice)) or None
                    yield Cue(event.start / 1000, event.end / 1000, lines.replace("\n\n", "\n"), speaker)


def _renumber_cues(text: str) -> str:
    """pysubs2 takes all between two lines of times for text, less one number: also comments and cue names."""
    text = "\n\n" + "\n".join(line.rstrip() if line.strip() or not line else " " for line in text.split("\n"))
    text = _COMMENT.sub("", re.sub(rf"\n \n(?=(?:\d+\n)?{_TIMES})", "\n\n", text))
    return _CUE_NAME.sub("\n\n0\n", text) + "\n\n0\n"


def _without_scrolled_lines(cues: list[Cue]) -> Iterator[Cue]:
    """Captions that scroll, as YouTube's automatic ones do, open with the line that was shown last."""
    repeats = [now.text.partition("\n")[0] == last.text.rpartition("\n")[2] for last, now in pairwise(cues)]
    scrolls = sum(repeats) > 0.6 * len(repeats) and any("\n" in cue.text for cue in cues)
    for cue, is_repeat in zip(cues, [False, *repeats], strict=True):
        if text := cue.text.partition("\n")[2] if scrolls and is_repeat else cue.text:
            yield replace(cue, text=text)
