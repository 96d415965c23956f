import json
from pathlib import Path

import pytest

from mosscap_resources.audio import limits
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import AudioRef, Entry, Word
from mosscap_resources.sources import manifest
from mosscap_resources.sources.formats.table import ManifestTable, RawRow


@pytest.fixture(autouse=True)
def recordings(put):
    put("a.wav"), put("b.wav")


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def brief(result):
    return [(Path(e.audio.path).name, e.audio.start_s, e.audio.end_s, e.text) for e in result.entries]


def test_every_field(corpus, put, run):
    row = {"audio": "a.wav", "text": "Pay $43,000.", "language": "en-US", "speaker": 7, "gender": "F"}
    row |= {"age": 31.0, "domain": "game", "scene": "a bank", "persona": "clerk", "start": 10, "end": 12.5}
    row["words"] = [{"word": "Pay", "start": 10.25, "end": 10.5, "score": 0.5}, {"word": "$43,000."}]
    (entry,) = run(put("m.jsonl", jsonl(row))).entries
    words = (Word("Pay", 0.25, 0.5, 0.5), Word("$43,000.", None, None))
    audio = AudioRef(str(corpus / "a.wav"), start_s=10, end_s=12.5)
    labels = ("7", "female", "31", "game", "a bank", "clerk")
    origins = dict.fromkeys(("text_from", "speaker_from", "language_from"), str(corpus / "m.jsonl"))
    assert entry == Entry(
        f"{audio.path}#t=10,12.5", audio, entry.content_id, "en", row["text"], words, None, *labels, **origins
    )


@pytest.mark.parametrize(
    ("field", "count"),
    [
        ({"num_speakers": 2}, 2),
        ({"speakers": "3"}, 3),
        ({"speakers": ["a", "b"]}, None),
        ({"speaker_count": 0}, None),
    ],
)
def test_the_number_of_speakers(put, run, field, count):
    (entry,) = run(put("m.jsonl", jsonl({"audio": "a.wav"} | field))).entries
    assert (entry.speaker_count, entry.speaker) == (count, None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", 'audio,start,end,text\na.wav,1.5,62.125,"Say ""ä"", now"\n'),
        ("m.csv", '\ufeffAudio;Start (s);END;Text\r\n;;;\r\na.wav;1,5;62,125;"Say ""ä"", now"\r\n;;;\r\n'),
        (
            "m.csv",
            "Audio,,,\nMy list,,,\n\nFile Name, Start, End, Transcript\n"
            'a.wav, "1,5", "62,125", "Say ""ä"", now\n"',
        ),
        ("m.csv", 'sep=;\raudio;start_ms;end_ms;text;\r.\\a.wav;1500;62125;Say "ä", now;\r'),
        ("m.tsv", 'path\tstart\tend\tsentence\na.wav\t0:01.5\t00:01:02,125\tSay "ä", now\n'),
        ("m.csv", 'audio|start|end|text\na|1.5|62.125|Say "ä", now\n'),
        (
            "m.json",
            jsonl({"audio_filepath": "a.wav", "offset": 1.5, "duration": 60.625, "text": 'Say "ä", now'}),
        ),
        (
            "m.json",
            json.dumps([{"Audio": "a.wav", "start": 1.5, "end": 62.125, "text": 'Say "ä", now'}], indent=1),
        ),
    ],
)
def test_one_row_as_different_programs_save_it(put, run, name, content):
    result = run(put(name, content))
    assert (brief(result), result.refused) == ([("a.wav", 1.5, 62.125, 'Say "ä", now')], [])


def test_a_duration_alone_is_no_span(put, run):
    rows = [{"audio_filepath": "a.wav", "duration": 3.4}, {"audio_filepath": "b.wav", "duration": 2}]
    rows.append({"audio_filepath": "b.wav", "offset": 2, "duration": 1})
    expected = [("a.wav", None, None, None), ("b.wav", 0, 2, None), ("b.wav", 2, 3, None)]
    assert brief(run(put("m.jsonl", jsonl(*rows)))) == expected


def test_ljspeech(corpus, put, run):
    put("lj/wavs/LJ1.wav"), put("lj/wavs/LJ2.wav")
    put(
        "lj/metadata.csv",
        'LJ1|"It was in 1455, he said|"It was in fourteen fifty-five, he said\nLJ2|Yes."|Yes."\n',
    )
    expected = ['"It was in fourteen fifty-five, he said', 'Yes."']
    for given in ("lj", "lj/metadata.csv"):
        assert [entry.text for entry in run(corpus / given).entries] == expected


@pytest.mark.parametrize(
    "content",
    [
        "My corpus\n\na|At 9, he said.|At nine, he said.|\n",
        '"a"|"At 9, he said."|"At nine, he said."\r\n',
        "a||At nine, he said.\n",
        'a,"At 9, he said.","At nine, he said."\n',
        "a.wav\t\x1b[32mAt nine, he\0 said.\x1b[0m\n",
    ],
)
def test_tables_without_a_header(put, run, content):
    result = run(put("metadata.csv", content))
    assert (brief(result), result.refused) == ([("a.wav", None, None, "At nine, he said.")], [])


@pytest.mark.parametrize(
    "content",
    [
        "a.wav,angry\nb.wav,very sad\n",
        "audio,notes\na.wav,taken in the kitchen\nb.wav,a bit too loud\n",
        "Datei;Notiz\na.wav;in der Küche aufgenommen\nb.wav;etwas zu laut\n",
    ],
)
def test_labels_and_notes_are_not_taken_for_transcripts(corpus, put, run, content):
    put("labels.csv", content)
    assert [entry.text for entry in run(corpus).entries] == [None, None]


def test_common_voices_bare_quotes_swallow_no_rows(put, run):
    put("cv/clips/1.mp3"), put("cv/clips/2.mp3")
    result = run(put("cv/train.tsv", 'path\tsentence\tgender\n1.mp3\t"One\tmale_masculine\n2.mp3\tTwo"\t\n'))
    assert [(entry.text, entry.gender) for entry in result.entries] == [('"One', "male"), ('Two"', None)]


def test_a_folders_manifests_describe_its_files_and_none_comes_twice(corpus, put, run):
    put("c.wav")
    put("cuts.csv", "audio,start,end,text\na.wav,0,2,One\na.wav,2,4,Two\nb.wav,,,Bee\n")
    put("voices.csv", "audio,speaker\na.wav,al\nb.wav,bo\n")
    put("wrong.csv", "audio,text\nb.wav,Another\n")
    result = run(corpus, corpus / "cuts.csv")
    expected = [("One", "al"), ("Two", "al"), ("Bee", "bo"), (None, None)]
    assert [(entry.text, entry.speaker) for entry in result.entries] == expected
    assert (result.entries[2].other_texts, result.refused) == (("Another",), [])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("gone.wav,,,,", "missing_audio"),
        ("http://recordings.invalid/a.wav,,,,", "not_local"),
        ("m.csv,,,,", "not_audio"),
        (",1,2,,", "bad_row"),
        ("a.wav,3,2,,", "bad_row"),
        ("a.wav,NaN,2,,", "bad_row"),
        ("a.wav,-1,2,,", "bad_row"),
        ("a.wav,soon,inf,,", "bad_row"),
        ('a.wav,"1,234",,,', "bad_row"),
        ("a.wav,,,,Well, no", "bad_row"),
        ('a.wav,,,,"Never closed', "bad_row"),
        ("a.wav,,,,Gr\udcfc\udcdfe", "bad_row"),
        ("a.wav,,,," + "long " * 100, "bad_row"),
        ("a.wav,,,Klingon,", "unknown_language"),
    ],
)
def test_a_bad_row_costs_only_itself(put, run, row, reason, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 200)
    content = f'audio,start,end,language,text\n{row}\nb.wav,,,,"Good"\n'
    result = run(put("m.csv", content.encode(errors="surrogateescape")))
    assert brief(result) == [("b.wav", None, None, "Good")]
    (refusal,) = result.refused
    assert refusal.reason == reason and "m.csv, line 2: " in refusal.detail


@pytest.mark.parametrize(
    "line",
    [
        "{broken",
        "[1]",
        '{"audio": "a.wav", "text": ["x"]}',
        '{"audio": "a.wav", "text": "\\ud800"}',
        "[" * 9999,
    ],
    ids=range(5),
)
def test_a_bad_json_line_costs_only_itself(put, run, line):
    result = run(put("m.jsonl", f'{{"audio": "b.wav"}}\n{line}\n'))
    assert (len(result.entries), [refusal.reason for refusal in result.refused]) == (1, ["bad_row"])


def test_names_that_no_file_can_have_are_refused_printably(put, run):
    result = run(put("m.jsonl", jsonl({"audio": "b.wav"}, {"audio": "\ud800.wav"}, {"audio": "x" * 9999})))
    assert [refusal.reason for refusal in result.refused] == ["missing_audio"] * 2
    assert result.refused[0].source.endswith("/\\ud800.wav")


@pytest.mark.parametrize(
    ("start", "times", "expected"), [(10, (11, 12), 1), (10, (1, 2), 1), (1, (2, 3), None), (0, (2, 3), 2)]
)
def test_word_times_count_from_the_file_or_the_span(put, run, start, times, expected):
    row = {"audio": "a.wav", "start": start, "end": start + 5, "words": [["Hi", *times]]}
    assert run(put("m.jsonl", jsonl(row))).entries[0].words[0].start_s == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"audio,text,Text\na.wav,x,y\n", "line 1: two columns"),
        (b"Datei,text\na.wav,x\n", "line 1: no column is named audio"),
        (b"a.wav|anna|calm|Good morning to you.\nb.wav|anna|sad|Sleep well.\n", "line 1: it is unclear"),
        ("audio,text\na.wav,x\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("audio,text\na.wav,x\n".encode("utf-16-be"), "line 1: this is not UTF-8"),
        ("a|Hello there.\n".encode("utf-16-le"), "line 1: this is not UTF-8"),
        (b"audio\n/unmounted/a.wav\n", "names no audio that exists"),
    ],
)
def test_an_unusable_manifest_stops_the_run_if_named_and_is_noted_if_found(corpus, put, run, content, cause):
    path = put("m.csv", content)
    with pytest.raises(MosscapError, match=rf"m\.csv.*{cause}"):
        run(path)
    result = run(corpus)
    assert (len(result.entries), [refusal.reason for refusal in result.refused]) == (2, ["bad_manifest"])


def test_a_format_is_one_reader(put, run, monkeypatch):
    def read_arrows(file):
        if " -> " not in file.opening:
            return None
        pairs = (line.split(" -> ") for line in file.lines())
        return ManifestTable(
            [RawRow(at, {"audio": name, "text": text}) for at, (name, text) in enumerate(pairs, 1)]
        )

    monkeypatch.setattr(manifest, "MANIFEST_READERS", (read_arrows, *manifest.MANIFEST_READERS))
    result = run(put("m.csv", "a.wav -> One\n"), put("n.csv", "audio,text\nb.wav,Two\n"))
    assert [entry.text for entry in result.entries] == ["One", "Two"]


def test_a_found_manifest_whose_drive_goes_away_stops_the_run(corpus, put, run):
    far = put("../drive/c.wav")
    put("m.csv", "audio\n../drive/c.wav\n")
    assert len(run(corpus).entries) == 3
    far.unlink()
    with pytest.raises(MosscapError, match="names no audio that exists"):
        run(corpus)


def test_the_shared_speech_folder(shared_data, run):
    result = run(shared_data / "speech")
    assert result.entries == run(shared_data / "speech/manifest.jsonl").entries
    assert len(result.entries) == 297 and all(entry.language for entry in result.entries)
    assert sum(entry.turns is not None for entry in result.entries) == 2
