"""What speaker detection adds to finished rows, beside their labels."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mosscap_assets.alignment.sentence import Sentence
from mosscap_resources.voices.speakers import Voices

_EDGE_SLACK_S = 0.2


def note_voices(rows: Sequence[Sentence], voices: Voices) -> list[Sentence]:
    noted, prints = [], dict(voices.prints)
    doubt_ends = [doubt.end_s for doubt in voices.doubts]
    # Text that nobody spoke has no length, and stands between no two voices.
    followers = dict(pairwise(index for index, row in enumerate(rows) if row.end_s > row.start_s))
    for number, row in enumerate(rows):
        following = rows[followers[number]] if number in followers else None
        in_doubt = False
        if following and following.speaker == row.speaker and row.ends_sentence:
            index = bisect_left(doubt_ends, row.end_s - _EDGE_SLACK_S)
            in_doubt = any(
                gap.start_s <= following.start_s + _EDGE_SLACK_S for gap in voices.doubts[index : index + 1]
            )
        voiceprint = tuple(prints.pop(row.speaker, ())) or None
        noted.append(replace(row, voice_in_doubt_after=in_doubt, voiceprint=voiceprint))
    return noted
