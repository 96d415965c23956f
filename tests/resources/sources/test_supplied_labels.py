"""Labels that disagree, overlap or are misnamed: the right one is used, and the rest is named."""

import json
import os
from pathlib import Path

import pytest
import soundfile

from mosscap_resources.audio import limits
from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.errors import MosscapError
from mosscap_resources.sources import cache, scan
from mosscap_resources.store.recordings import entry_row, file_stamp
from tests.resources.audio.media import voice
from tests.resources.sources.test_corpus_layouts import H, M


@pytest.fixture(autouse=True)
def recording(put):
    put("ep.wav")


def spans(result):
    return [entry.source.partition("#")[2] for entry in result.entries]


def unused(result):
    return {Path(source).name: cause for source, cause in result.unused}


@pytest.mark.parametrize("times", ["3,", ",5.2", ",", "3,8.8", "1,2.9", "0,"])
def test_a_row_that_would_repeat_speech_is_refused_with_its_line(put, run, times):
    result = run(
        put("m.csv", f"audio,start,end,speaker\nep.wav,0,2,anna\nep.wav,{times},ben\nep.wav,6,8.8,anna")
    )
    assert (spans(result), {entry.speaker for entry in result.entries}) == (["t=0,2", "t=6,8.8"], {"anna"})
    (refusal,) = result.refused
    assert refusal.reason == "overlapping_row" and "m.csv, line 3: " in refusal.detail


def test_padded_neighbours_and_an_open_last_span_are_kept(put, run):
    result = run(put("m.csv", "audio,start,end\nep.wav,,2.2\nep.wav,1.8,5\nep.wav,5,\n"))
    assert (spans(result), result.refused) == (["t=0,2.2", "t=1.8,5", "t=5"], [])


def test_of_two_segmentations_the_first_typed_is_used(put, run):
    coarse, fine = (
        put("z.csv", "audio,start,end\nep.wav,0,9\n"),
        put("a.csv", "audio,start,end\nep.wav,0,2\n"),
    )
    assert (spans(run(coarse, fine)), spans(run(fine, coarse))) == (["t=0,9"], ["t=0,2"])


@pytest.mark.parametrize(
    ("left", "right"), [(0, 1), ("L", "R"), ("left", "Right"), ("A", "B"), ("0.0", "ch1")]
)
def test_each_channel_is_a_recording(put, run, left, right):
    result = run(
        put("m.csv", f"audio,Channel,speaker\nep.wav,{left},anna\nep.wav,{right},ben\nep.wav,,both\n")
    )
    assert [(entry.channel, entry.speaker) for entry in result.entries] == [(0, "anna"), (1, "ben")]
    assert len({entry_row(entry)["recording_id"] for entry in result.entries}) == 2
    assert [refusal.reason for refusal in result.refused] == ["overlapping_row"]


def test_a_transcript_serves_one_channel_but_not_two(put, run):
    put("ep.txt", H)
    assert run(put("m.csv", "audio,channel\nep.wav,0\n")).entries[0].text == H
    result = run(put("m.csv", "audio,channel\nep.wav,0\nep.wav,1\n"))
    assert not result.entries[0].text and "takes apart" in unused(result)["ep.txt"]


def test_channels_that_are_none_or_count_from_one(put, run):
    result = run(put("m.csv", "audio,channel\nep.wav,BBC News\n"))
    assert result.entries[0].channel is None and "channel" in unused(result)["m.csv"]
    with pytest.raises(MosscapError, match="count channels from 1"):
        run(put("m.csv", "audio,channel\nep.wav,1\nep.wav,2\n"))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (
            "strat,end,speakr,txt",
            r"'strat' to start.*speakr \(did you mean speaker\?\), txt \(did you mean text",
        ),
        ("from,to,a,b", "'from' to start and 'to' to end"),
        ("start,edn,a,b", "'edn' to end"),
        ("Start,Duraton,a,b", "'Duraton' to duration"),
        ("segStart,segEnd,a,b", "'segStart' to start"),
        ("tmin,tmax,a,b", "'tmin' to start"),
        ("start_sample,end_sample,a,b", "'start_sample' to start"),
    ],
)
def test_a_near_miss_of_a_time_column_stops_the_run(corpus, put, run, header, message):
    for given in (put("m.csv", f"audio,{header}\nep.wav,3,0:05.2,ben,{M}\n"), corpus):
        with pytest.raises(MosscapError, match=message):
            run(given)


def test_other_unused_columns_are_named_once(put, run):
    header = "audio,speakr,txt,from,stars,source_start,length,empty"
    result = run(put("m.csv", f"{header}\n" + f"ep.wav,ben,{M},Paris,4,70,2.5,\n" * 2))
    (note,) = result.unused
    assert note.cause.startswith(
        "columns not used: speakr (did you mean speaker?), txt (did you mean text?), from"
    )
    assert spans(result) == [""] and "source_start" in note.cause and "empty" not in note.cause


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"text": "In 1455.", "normalized_text": "In fourteen fifty-five."}, "In fourteen fifty-five."),
        ({"text": "In 1455.", "normalized_text": " "}, "In 1455."),
        ({"raw_text": "Yes, Anna.", "normalized_text": "yes anna"}, "Yes, Anna."),
        ({"text": "-"}, H),
        ({"text": "N/A"}, H),
        ({"text": "Null."}, "Null."),
    ],
)
def test_the_spoken_form_counts_and_a_placeholder_does_not(put, run, row, expected):
    put("ep.txt", H)
    result = run(put("m.jsonl", json.dumps({"audio_filepath": "ep.wav"} | row)))
    assert result.entries[0].text == expected
    assert unused(result) == ({} if expected == H else {"ep.txt": "a manifest gives the text"})


@pytest.mark.parametrize("starts", [(0, 0.18, 0.17, 0.75), (-0.01, 0.18, 0.5, 0.75), (0, 0.2, 0.4, 9)])
def test_faulty_word_times_cost_no_row(put, run, starts):
    words = [{"word": word, "start": start, "end": 1} for word, start in zip(H.split(), starts, strict=True)]
    (entry,) = run(put("m.jsonl", json.dumps({"audio": "ep.wav", "text": H, "words": words}))).entries
    assert (entry.text, [word.text for word in entry.words]) == (H, H.split())


def test_where_manifests_disagree_both_are_named(put, run):
    new = put("z_new.csv", f"audio,text,speaker\nep.wav,{H},anna\n")
    old = put("a_old.csv", f"audio,text,speaker,age\nep.wav,{M},ben,30\n")
    result = run(new, old)
    (entry,) = result.entries
    assert (entry.text, entry.other_texts, entry.speaker, entry.age) == (H, (M,), "anna", "30")
    assert [source for source, _ in result.unused] == [f"{old}, line 2"] * 2
    assert all(cause.startswith(f"{new}, line 2 has another") for _, cause in result.unused)


def test_texts_beside_a_recording_are_rivals_unless_they_say_the_same(corpus, put, run):
    put("ep.srt", f"1\n00:00:00,000 --> 00:00:02,000\n{H}\n"), put("ep.lab", H), put("ep.txt", M)
    result = run(corpus)
    assert (result.entries[0].text, result.entries[0].other_texts) == (H, (M,))
    assert list(unused(result)) == ["ep.txt"] and "ep.srt" in unused(result)["ep.txt"]


def test_each_unused_file_is_named_with_its_cause(corpus, put, run):
    cue = f"1\n00:00:00,000 --> 00:00:02,000\n{H}\n"
    files = {
        "other.srt": (cue, "no recording"),
        "ep.de.srt": (cue, "another language"),
        "ep.old.txt": (H, "only a language"),
        "ep.TextGrid": ("ooBinaryFile", "not a TextGrid"),
        "labels.xlsx": ("", "not read"),
        "ep.lab": ("0 500000 h\n500000 900000 ae\n900000 1500000 z\n", "phones"),
        "ep.vtt": ("WEBVTT\n", "no subtitles"),
        "ep.json": ('{"text": "Hi", "segments": []}', '"audio" field'),
        "notes.csv": ("name,note\nx,y\n", "no column is named audio"),
        "train.txt": ("wavs/gone.wav|Good morning.\n", "names no audio that exists"),
        "old.txt": ("Grüße".encode("utf-16"), "not UTF-8"),
        "cuts.jsonl": ('{"step": 1}', '"audio" field'),
        "ep.wav.json": ('{"audio": "ep.wav",}', "not valid JSON"),
        "moods.txt": ("ep.wav|angry\nb.wav|sad\nc.wav|sad\nd.wav|sad\n", "unclear what the columns hold"),
        "utt2spk": ("u1 anna\n", "wav.scp"),
    }
    for name, (content, _) in files.items():
        put(name, content)
    put("README.txt"), put("cover.jpg")
    result = run(corpus, language="en")
    assert (result.entries[0].text, result.refused, unused(result).keys()) == (None, [], files.keys())
    assert [name for name, (_, cause) in files.items() if cause not in unused(result)[name]] == []


def test_a_manifest_just_outside_the_input_is_pointed_out(corpus, put, run):
    put("wavs/a.wav"), put("metadata.csv", f"a|{H}\n")
    assert "outside the inputs" in unused(run(corpus / "wavs"))["metadata.csv"]


@pytest.mark.parametrize("name", ["h.srt", "h.lab", "h.TextGrid", "h.txt"])
def test_labels_alone_are_not_taken_for_an_unmounted_drive(put, run, name):
    path = put(f"texts/{name}", H)
    for given in (path, path.parent):
        with pytest.raises(MosscapError, match=f"{name} was not used") as caught:
            run(given)
        assert "mount" not in str(caught.value).replace(str(path.parent), "")


def test_each_input_can_have_its_own_language(corpus, put, run):
    put("../more/de/a.wav"), put("../far/b.wav")
    more, manifest = corpus.parent / "more", put("../m.csv", "audio\nfar/b.wav\n")
    result = run(corpus, more, manifest, language="en", languages={str(more): "", str(manifest): "French"})
    expected = [("en", "--language"), ("fr", "--language"), ("de", "folder name")]
    assert [(entry.language, entry.language_from) for entry in result.entries] == expected


def test_turns_are_handed_to_spans_even_beside_one_that_lasts_throughout(put, run):
    turns = [(0, 99, "band"), *((at, 1.5, f"s{at}") for at in range(0, 20, 2))]
    put(
        "ep.rttm",
        "".join(f"SPEAKER ep 1 {at} {length} <NA> <NA> {who} <NA> <NA>\n" for at, length, who in turns),
    )
    result = run(put("m.csv", "audio,start,end\nep.wav,7,9\nep.wav,1.5,2.1\n"))
    assert [[(t.start_s, t.end_s, t.speaker) for t in entry.turns] for entry in result.entries] == [
        [(0, 0.6, "band"), (0.5, 0.6, "s2")],
        [(0, 2, "band"), (0, 0.5, "s6"), (1, 2, "s8")],
    ]


def test_a_file_named_in_latin_1_is_guarded_against_changes(put, run):
    path = put(os.fsdecode(b"caf\xe9.wav"))
    row = entry_row(run(path).entries[0])
    stamp = row["file_size"], row["file_mtime_ns"]
    assert file_stamp(row["path"]) == stamp
    path.write_text("another recording")
    assert file_stamp(row["path"]) != stamp


@pytest.mark.parametrize("stated", [None, 0, 0xFFFFFFFF])
def test_a_wav_past_the_limit_is_refused_unread_whatever_its_header_says(corpus, run, monkeypatch, stated):
    monkeypatch.setattr(limits, "MAX_HOURS", 2 / 3600)
    monkeypatch.setattr(scan, "_LARGE_BYTES", 0)
    for name, seconds in (("ep.wav", 1.9), ("long.wav", 2.1)):
        soundfile.write(corpus / name, voice(seconds), 16_000)
        with (corpus / name).open("rb+") as file:
            file.seek(40)
            file.write(b"" if stated is None else stated.to_bytes(4, "little"))
    hashed, file_digest = [], cache.file_digest
    monkeypatch.setattr(cache, "file_digest", lambda path: hashed.append(path.name) or file_digest(path))
    result = run(corpus)
    assert ([refusal.reason for refusal in result.refused], hashed) == (["too_long"], ["ep.wav"])
    assert inspect_audio(result.entries[0].audio).duration_s == 1.9
