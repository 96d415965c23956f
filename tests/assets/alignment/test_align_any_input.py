"""Whatever is said, written and misheard, the rows stay in order and no supplied word is lost."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mosscap_assets.alignment.tokens import spoken_form
from mosscap_resources.errors import BadRecording

WORDS = st.sampled_from(["We", "went", "home.", "late,", "a", "1984", "Nobody", "came!", "好。", "um"])
PARTS = st.lists(WORDS | st.sampled_from([0.06, 0.3, 0.7, 2.2]), min_size=1, max_size=14)
EDITS = st.lists(
    st.tuples(st.integers(0, 14), WORDS | st.sampled_from(["", "[sic]", "Far too long. And", "«"])),
    max_size=3,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=120)
@given(PARTS, EDITS, WORDS, st.sampled_from([0.0, 0.2, -0.3]), st.booleans())
def test_rows_are_ordered_and_account_for_the_whole_transcript(
    studio, parts, edits, unheard, lateness_s, supplied
):
    written = [part for part in parts if isinstance(part, str)]
    for index, text in edits:
        written[index : index + 1] = [text]
    studio.mishear = lambda words, _: [
        replace(word, start_s=max(0, word.start_s + lateness_s)) for word in words if word.text != unheard
    ]
    recording = studio.record(0.3, *parts, text=" ".join(written) if supplied else None)
    rows = studio.align(recording)
    if isinstance(rows, BadRecording):
        heard_any = any(isinstance(part, str) and part != unheard for part in parts)
        assert rows.reason == ("transcript_mismatch" if supplied and heard_any else "no_speech")
        return

    assert rows
    times = [time for row in rows for time in (row.cut_start_s, row.start_s, row.end_s, row.cut_end_s)]
    assert [0, *times, recording.info.duration_s] == sorted([0, *times, recording.info.duration_s])
    assert len({(row.start_s, row.end_s) for row in rows}) == len(rows)
    assert all(row.text for row in rows if not row.rejected)
    if supplied and spoken_form(recording.text.replace("[sic]", "")):
        assert not any("sic" in row.text for row in rows)
        accounted = Counter(spoken_form("".join(row.text + (row.left_out or "") for row in rows)))
        assert Counter(spoken_form(recording.text)) <= accounted
        remaining = iter(spoken_form(recording.text))
        assert all(
            letter in remaining for row in rows if not row.rejected for letter in spoken_form(row.text)
        )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(PARTS, st.booleans())
def test_speech_that_was_heard_right_is_never_refused(studio, parts, supplied):
    text = " ".join(["Listen", *(part for part in parts if isinstance(part, str))])
    rows = studio.align(studio.record(0.3, "Listen", *parts, text=text if supplied else None))
    assert isinstance(rows, list)
    if any(one == other for one, other in pairwise(parts)):
        return  # A word said twice running is one long tone, which the studio's ASR hears once.
    assert spoken_form("".join(row.text for row in rows)) == spoken_form(text)
    # The words include a Chinese one, and the file may end right after the last of them.
    assert {row.rejected for row in rows} <= {None, "wrong_script", "truncated"}
