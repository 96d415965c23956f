"""The field's formats, each also as Windows and editors save it."""

import json
import os
from pathlib import Path

import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Cue, Word
from mosscap_resources.sources.fingerprint import fingerprint_inputs

H, M = "Has never been surpassed.", "In being comparatively modern."
SAVED = {
    "clean": lambda name, text: (name, text),
    "bom-crlf": lambda name, text: (name, "\ufeff" + text.replace("\n", "\r\n")),
    "upper-name": lambda name, text: (os.path.join(Path(name).parent, Path(name).name.upper()), text),  # noqa: PTH118
    "empty-lines": lambda name, text: (name, "\n" + text.replace("\n", "\n\n") + " \n"),
    "no-last-break": lambda name, text: (name, text.rstrip()),
}


@pytest.fixture(params=SAVED)
def save(request, put):
    return lambda name, text: put(*SAVED[request.param](name, text))


def labels(result, *names):
    assert (result.refused, result.unused) == ([], [])
    return [tuple(getattr(entry, name) for name in names) for entry in result.entries]


SUBTITLES = {
    "h.srt": """2
00:00:02,000 --> 00:01:03,250
{\\an8}surpassed &amp;
1455

1
00:00:00,500 --> 00:00:02,000
<i>Has never</i>
been
""",
    "h.en.srt": """0:00:00,5 --> 0:00:02,0 X1:1
Has never
been

00:00:02.000 --> 00:01:03.250
surpassed &
1455
""",
    "h.wav.vtt": """WEBVTT
Kind: captions

STYLE
::cue { color: red }

00:00.500 --> 00:02.000 align:start
<c.a>Has</c> <00:00:01.000>never
been

NOTE checked

2
00:00:02.000 --> 00:01:03.250
surpassed &amp;
1455
""",
    "h.ass": r"""[Events]
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,no
Dialogue: 0,0:00:00.50,0:00:02.00,Default,,0,0,0,,{\i1}Has never\Nbeen
Dialogue: 0,0:00:02.00,0:01:03.25,Default,,0,0,0,,surpassed &\N1455
""",
}


@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_give_their_cues(corpus, put, save, run, name):
    put("h.wav"), save(name, SUBTITLES[name])
    cues = (Cue(0.5, 2, "Has never\nbeen"), Cue(2, 63.25, "surpassed &\n1455"))
    assert labels(run(corpus), "text", "cues") == [("Has never\nbeen\nsurpassed &\n1455", cues)]


def test_webvtt_voices_names_and_comments(corpus, put, run):
    put("h.wav")
    first = "intro\n00:00.000 --> 00:02.000\n<v.loud Anna Lee>Hi.</v>\n<v Ben>Hello <laugh></v>"
    put("h.vtt", f"WEBVTT\n\n{first}\n\nNOTE\ntwo\nlines\n\na-b/2\n00:03.000 --> 00:04.000\nBye.\n")
    cues = (Cue(0, 2, "Hi.", "Anna Lee"), Cue(0, 2, "Hello <laugh>", "Ben"), Cue(3, 4, "Bye."))
    assert labels(run(corpus), "cues", "speaker_from") == [(cues, str(corpus / "h.vtt"))]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            [" \nhas never", "has never\n ", "has never\nbeen so", "been so\n ", "been so\ngood"],
            "has never\nbeen so\ngood",
        ),
        (["No.", "No.", "No."], "No.\nNo.\nNo."),
    ],
)
def test_scrolling_captions_are_unrolled_but_a_repeat_stays(corpus, put, run, texts, expected):
    cues = "".join(f"00:00:0{n}.000 --> 00:00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(texts))
    put("h.wav"), put("h.vtt", f"WEBVTT\n\n{cues}")
    assert labels(run(corpus), "text") == [(expected,)]


def test_a_span_gets_its_share_of_the_subtitles(corpus, put, run):
    put("ep.wav"), put("m.csv", "audio,start,end\nep.wav,0,2.8\nep.wav,3,5\nep.wav,9,10\n")
    put("ep.srt", f"1\n00:00:00,500 --> 00:00:03,300\n{H}\n\n2\n00:00:03,500 --> 00:00:05,500\n{M}\n")
    assert labels(run(corpus), "cues") == [((Cue(0.5, 3.3, H),),), ((Cue(0.5, 2.5, M),),), (None,)]


def test_broken_times_are_named_by_their_line(corpus, put, run):
    (
        put("h.wav"),
        put("h.srt", f"1\n00:00:00,000 --> 00:00:01,000\n{H}\n\n2\n00:00:0x,000 --> 00:00:03,000\n{M}"),
    )
    (refusal,) = run(corpus).refused
    assert refusal.reason == "bad_sidecar" and "h.srt, line 6" in refusal.detail
    put("h.txt", H)
    result = run(corpus)
    assert result.entries[0].text == H and "should look like" in result.unused[0].cause


@pytest.mark.parametrize(
    ("content", "field", "expected"),
    [
        (f"{H}\n", "text", H),
        ("1455 1456 were good years.\n", "text", "1455 1456 were good years."),
        (f"0.5\t2.0\t{H}\n3.0\t5.0\t{M}\n", "cues", (Cue(0.5, 2, H), Cue(3, 5, M))),
        (
            "0 5000000 sil\n5000000 8000000 has\n8000000 12000000 never\n",
            "words",
            (Word("has", 0.5, 0.8), Word("never", 0.8, 1.2)),
        ),
    ],
    ids=["plain", "numbers", "audacity", "htk"],
)
def test_lab_files(corpus, put, save, run, content, field, expected):
    put("h.wav"), save("h.lab", content)
    assert labels(run(corpus), field) == [(expected,)]


def kaldi(save, **files):
    files = {
        "wav.scp": "ep audio/my ep.wav\n",
        "segments": "u2 ep 3 -1\nu1 ep 0.0 2.5\n",
        "text": f"u1 {H}\nu2\t{M}\n",
        "utt2spk": "u1 anna\nu2 ben\n",
        "spk2gender": "anna f\n",
    } | files
    return {name: save(f"data/train/{name}", text) for name, text in files.items() if text}


def test_a_kaldi_folder(corpus, put, save, run):
    put("audio/my ep.wav")
    for given in (kaldi(save)["wav.scp"], corpus / "data/train", corpus):
        assert [(e.audio.start_s, e.audio.end_s) for e in run(given).entries] == [(0, 2.5), (3, None)]
        assert labels(run(given), "text", "speaker", "gender") == [(H, "anna", "female"), (M, "ben", None)]


def test_a_kaldi_folder_without_segments_and_what_the_watcher_sees_of_it(corpus, put, run):
    audio = put("../far/a.wav")
    files = kaldi(put, **{"wav.scp": f"u1 {audio}\n", "segments": ""})
    result, seen = (
        run(corpus),
        {fingerprint_inputs([str(files["wav.scp"])], [])[0], fingerprint_inputs([str(corpus)], [])[0]},
    )
    assert [(entry.text, entry.speaker) for entry in result.entries] == [(H, "anna")]
    assert "text has 1 keys that wav.scp lacks, such as u2" in [cause for _, cause in result.unused]
    for changed in (audio, files["text"]):
        changed.write_text("Other words.")
        now = {fingerprint_inputs([str(given)], [])[0] for given in (files["wav.scp"], corpus)}
        assert not now & seen
        seen = now


def test_a_kaldi_command_is_refused_by_name_and_never_run(corpus, put, run):
    command = f"bad touch {corpus}/ran |\n"
    put("a.wav"), put("wav.scp", f"good a.wav\n{command}")
    (refusal,) = run(corpus).refused
    assert refusal.reason == "command" and "line 2: wav.scp has a command for bad" in refusal.detail
    with pytest.raises(MosscapError, match="command for bad") as caught:
        run(put("data/wav.scp", command).parent)
    assert "mount" not in str(caught.value) and not (corpus / "ran").exists()


@pytest.mark.parametrize("tree", ["wav48", "wav48_silence_trimmed"])
def test_vctk(corpus, put, save, run, tree):
    suffix = ".wav" if tree == "wav48" else "_mic1.flac"
    put(f"{tree}/p225/p225_001{suffix}"), put(f"{tree}/p315/p315_001{suffix}")
    save("txt/p225/p225_001.txt", f"{H}\n")
    save("speaker-info.txt", "ID  AGE  GENDER  ACCENTS  REGION\n225  23  F  English  Southern  England\n")
    for given in (corpus, corpus / tree):
        expected = [(H, "p225", "female", "23"), (None, "p315", None, None)]
        assert labels(run(given), "text", "speaker", "gender", "age") == expected


def test_a_vctk_speakers_name_may_hold_any_bytes(corpus, put, run):
    put("wav48/p\udce9/p\udce9_1.wav"), put("txt/p\udce9/p\udce9_1.txt", H)
    assert labels(run(corpus), "text", "speaker") == [(H, "p\\xe9")]


def test_vctks_second_microphone_is_not_exported_again(corpus, put, run):
    put("wav48/p1/p1_1_mic1.flac"), put("wav48/p1/p1_1_mic2.flac"), put("wav48/p1/p1_2_mic2.flac")
    put("txt/p1/p1_1.txt", H), put("txt/p1/p1_2.txt", M)
    result = run(corpus)
    assert [entry.text for entry in result.entries] == [H, M] and result.refused[0].reason == "duplicate"
    assert labels(run(corpus / "wav48/*/*_mic2.flac"), "text") == [(H,), (M,)]


def test_librispeech(corpus, put, save, run):
    put("19/198/19-198-0001.flac"), save("19/198/19-198.trans.txt", "19-198-0001 HAS NEVER\n")
    assert labels(run(corpus), "text", "speaker") == [("HAS NEVER", "19")]


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("name", "line", "speaker", "language"),
    [
        ("train.list", "wavs/{id}.wav|anna|EN|{text}", "anna", "en"),
        ("train.list", "wavs\\{id}.wav|Ben|JP|{text}", "Ben", "ja"),
        ("metadata.txt", "{id}|{text}", None, None),
        ("train.txt", "wavs/{id}.wav|{text}", None, None),
        ("filelists/train.txt", "wavs/{id}.wav|7|{text}", "7", None),
        ("metadata.csv", "{id}|anna|{text}", "anna", None),
        ("metadata.csv", "{id}|ben|{text}", "ben", None),
        ("metadata.csv", "{id}|p225|{text}", "p225", None),
        ("train_list.txt", "{id}.wav|{text}|Anna Lee", "Anna Lee", None),
        ("metadata.csv", "{id}|anna|{text}|{text}", "anna", None),
    ],
)
def test_pipe_lists(corpus, put, save, run, name, line, speaker, language, count):
    texts = {"a": H, "b": M} if count == 2 else {"a": H}
    for key in texts:
        put(f"wavs/{key}.wav")
    path = save(name, "".join(line.format(id=key, text=text) + "\n" for key, text in texts.items()))
    expected = [(text, speaker, language) for text in texts.values()]
    assert labels(run(corpus), "text", "speaker", "language") == expected
    assert labels(run(path), "text", "speaker", "language") == expected


@pytest.mark.parametrize(
    ("line", "text", "speaker"),
    [
        ("a|小明|今天天气很好", "今天天气很好", "小明"),
        ("a|Speaker 1|has never been surpassed", "has never been surpassed", "Speaker 1"),
        ("a|Chapter 4|Chapter four", "Chapter four", None),
        ("a|It was in 1455.|anna", "It was in 1455.", "anna"),
        ("a|$5.|Five dollars.", "Five dollars.", None),
    ],
)
def test_a_short_text_is_told_from_a_name(put, run, line, text, speaker):
    put("a.wav")
    assert labels(run(put("metadata.csv", line)), "text", "speaker") == [(text, speaker)]


@pytest.mark.parametrize("shape", [dict, lambda row: [row]])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_of_a_recordings_name_is_a_manifest(corpus, put, save, run, shape, indent):
    put("ep1.mp3")
    row = {"words": [{"word": "Has"}], "audio": "ep1.mp3", "start": 0, "end": 2, "text": H}
    path = save("ep1.json", json.dumps(shape(row), indent=indent) + "\n")
    for inputs in ([corpus], [path], corpus.iterdir()):
        assert labels(run(*inputs), "source", "text") == [(f"{corpus}/ep1.mp3#t=0,2", H)]
