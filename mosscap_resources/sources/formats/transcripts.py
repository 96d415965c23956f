"""One recording's transcript: plain text, or the timed lines that HTK and Audacity save as .lab."""

import re
from statistics import median

from mosscap_resources.records import Cue
from mosscap_resources.sources.formats.fields import transcript
from mosscap_resources.sources.formats.table import InputFile, ManifestTable, NotLabels, Row

_TIMED = re.compile(r"(\d{1,15}(?:[.,]\d+)?)\s+(\d{1,15}(?:[.,]\d+)?)(?:\s+(.*))?")
_HTK_TICKS_PER_S = 10_000_000
_SILENCES = {"", "sil", "sp", "pau", "spn", "h#", "<sil>", "<eps>", "silb", "sile", "ap"}
_MAX_LETTERS_PER_S = 100
_LONGEST_PHONE_S = 0.13


def read_transcript(file: InputFile) -> ManifestTable:
    return ManifestTable([Row(1, {"text": file.text()})])


def read_lab(file: InputFile) -> ManifestTable:
    lines = [line for line in transcript(file.text()).splitlines() if line]
    if "#" in lines[:5]:
        raise NotLabels(file.path, None, "it lists phones, not words")  # Festival's header ends so.
    timed = [match for line in lines if (match := _TIMED.fullmatch(line))]
    if len(timed) < len(lines) or not (cues := _cues(timed)):
        return read_transcript(file)
    if _are_phones(cues):
        raise NotLabels(file.path, None, "it lists phones, not words")
    if any(len(cue.text) > _MAX_LETTERS_PER_S * (cue.end_s - cue.start_s) for cue in cues):
        # The numbers count something else, or are said. The aligner can hear which.
        words = " ".join(cue.text for cue in cues)
        return ManifestTable([Row(1, {"text": words})]) if len(lines) > 1 else read_transcript(file)
    if any(" " in cue.text for cue in cues):
        return ManifestTable([Row(1, {"cues": tuple(cues)})])
    return ManifestTable([Row(1, {"words": [[cue.text, cue.start_s, cue.end_s] for cue in cues]})])


def _cues(lines: list[re.Match[str]]) -> list[Cue]:
    unit = _HTK_TICKS_PER_S if all((line[1] + line[2]).isdigit() for line in lines) else 1
    cues = []
    for line in lines:
        start_s, end_s = (float(time.replace(",", ".")) / unit for time in line.group(1, 2))
        cues.append(Cue(start_s, end_s, transcript(line[3] or "")))
    return sorted((cue for cue in cues if cue.text.lower() not in _SILENCES), key=lambda cue: cue.start_s)


def _are_phones(cues: list[Cue]) -> bool:
    if re.match(r"\S+-\S+\+\S+", cues[0].text):  # With their neighbours, as in HTS.
        return True
    short = sum(len(cue.text.rstrip("012")) <= 2 for cue in cues) >= 0.8 * len(cues)
    return len(cues) > 2 and short and median(cue.end_s - cue.start_s for cue in cues) < _LONGEST_PHONE_S
