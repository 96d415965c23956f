"""The field's formats, each also as Windows and editors save it."""

import gzip
import json
import os
from pathlib import Path

import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Cue, Turn, Word
from mosscap_resources.sources.fingerprint import fingerprint_inputs
from mosscap_resources.sources.formats.layouts import first_microphone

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
    assert refusal.reason == "command" and "line 2: the command for bad" in refusal.detail
    with pytest.raises(MosscapError, match="command for bad") as caught:
        run(put("data/wav.scp", command).parent)
    assert "mount" not in str(caught.value) and not (corpus / "ran").exists()


@pytest.mark.parametrize(
    ("command", "channel"),
    [
        ("flac -c -d -s {}", None),
        ("/usr/bin/flac -cds {} | sox -t wav - -r 16k -b 16 -t wav - channels 1 rate -v 16k", None),
        ("sox {} -t wav - remix 2 2>/dev/null", 1),
        ("tools/sph2pipe_v2.5/sph2pipe -f wav -p -c 1 {}", 0),
        ("ffmpeg -v 8 -nostdin -i {} -f wav -acodec pcm_s16le -ar 16000 -ac 1 pipe:1", None),
        ("ffmpeg -i {} -map_channel 0.0.1 -f wav -", 1),
        ("cat {}", None),
    ],
)
def test_a_kaldi_command_that_only_decodes_gives_its_file(corpus, put, save, run, command, channel):
    audio = put("audio/my ep.flac")
    save("data/wav.scp", f"u1 {command.format(repr('audio/my ep.flac'))} |\n")
    [entry] = run(corpus / "data").entries
    assert (entry.audio.path, entry.channel) == (str(audio), channel)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -t wav - speed 0.9",
        "sox a.wav -t wav - trim 1 2",
        "sox -v 0.5 a.wav -t wav -",
        "sox -m a.wav a.wav -t wav -",
        "flac -cds --skip=100 a.wav",
        "sph2pipe -f wav -t 1:2 a.wav",
        "ffmpeg -ss 3 -i a.wav -f wav -",
        "cat a.wav | wav-reverberate - -",
        "cat a.wav; true",
        "cat 'a.wav",
    ],
)
def test_a_kaldi_command_that_changes_the_sound_is_refused(corpus, put, run, command):
    put("a.wav"), put("b.wav"), put("data/wav.scp", f"u1 {command} |\nu2 {corpus}/b.wav\n")
    result = run(corpus / "data")
    assert (len(result.entries), [each.reason for each in result.refused]) == (1, ["command"])


def test_kaldi_labels_of_speakers_and_of_utterances(corpus, put, save, run):
    put("audio/my ep.wav")
    kaldi(save, spk2age="anna 7\nben 40\n", utt2gender="u2 m\n", utt2age="u2 41\n", utt2emo="u1 sad\n")
    expected = [("female", "7", "sad"), ("male", "41", None)]
    assert labels(run(corpus), "gender", "age", "supplied_emotion") == expected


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


def test_vctks_second_microphone_is_known_under_a_windows_path():
    path = r"D:\VCTK\wav48_silence_trimmed\p225\p225_001_mic{}.flac"
    assert first_microphone(path.format(2)) == path.format(1)


READERS = "; The meaning of the fields\n;\n;ID  |SEX| SUBSET |MINUTES| NAME\n19 | F | dev | 25.19 | |A| B\n"


def test_librispeech(corpus, put, save, run):
    put("dev/19/198/19-198-0001.flac"), save("dev/19/198/19-198.trans.txt", "19-198-0001 HAS NEVER\n")
    save("SPEAKERS.TXT", READERS), put("CHAPTERS.TXT")
    assert labels(run(corpus), "text", "speaker", "gender") == [("HAS NEVER", "19", "female")]


@pytest.mark.parametrize("has_list", [True, False])
@pytest.mark.parametrize(
    "table", [("SPEAKERS.txt", READERS), ("speakers.tsv", "READER\tGENDER\tSUBSET NAME\n19\tF\tdev\tA B\n")]
)
def test_libritts(corpus, put, save, run, table, has_list):
    take, written, spoken = "19_198_000000_000002", '"Chapter 4,', '"Chapter four,'
    put(f"dev/19/198/{take}.wav"), save(*table), put("BOOKS.txt"), put("reader_book.tsv", "19\t198\n")
    put(f"dev/19/198/{take}.original.txt", written), put(f"dev/19/198/{take}.normalized.txt", spoken)
    put("dev/19/198/19_198.book.tsv", f"{take}\t{written}\t{spoken}\t21.5\n")
    if has_list:
        save("dev/19/198/19_198.trans.tsv", f"{take}\t{written}\t{spoken}\n")
    for given in (corpus, corpus / "dev/19", corpus / "**/*.wav"):
        assert labels(run(given), "text", "speaker", "gender") == [(spoken, "19", "female")]


def test_a_date_is_no_speaker(corpus, put, run):
    put("2023/05/2023-05-01.mp3")
    assert labels(run(corpus), "speaker") == [(None,)]


@pytest.mark.parametrize(("root", "suffix"), [("mls_german", "flac"), ("mls_german_opus", "opus")])
def test_multilingual_librispeech(corpus, put, save, run, root, suffix):
    put(f"{root}/dev/audio/252/1552/252_1552_000001.{suffix}")
    save(f"{root}/dev/transcripts.txt", "252_1552_000001\tguten morgen\n")
    put(f"{root}/dev/segments.txt", "252_1552_000001\thttp://example.org/a.mp3\t1.5\t12.0\n")
    save(f"{root}/metainfo.txt", " SPEAKER | GENDER | PARTITION | TITLE\n  252 |   M  |  dev | Ein Buch\n")
    for given in (corpus, corpus / root / "dev"):
        found = labels(run(given), "text", "speaker", "gender", "language")
        assert found == [("guten morgen", "252", "male", "de")]


def test_common_voice_clips_that_were_voted_down_are_rejected(corpus, put, save, run):
    for name in "abcde":
        put(f"clips/{name}.mp3")
    header = "client_id\tpath\tsentence\tup_votes\tdown_votes\n"
    save("validated.tsv", f"{header}x\ta.mp3\t{H}\t2\t1\n")
    save("other.tsv", f"{header}x\tb.mp3\t{H}\t0\t0\nx\tc.mp3\t{H}\t0\t1\n")
    save("invalidated.tsv", f"{header}x\td.mp3\t{H}\t0\t2\nx\te.mp3\t{H}\t\t\n")
    put("all.csv", "audio,domain\nclips/d.mp3,news\n"), put("z.csv", "audio,domain\nclips/e.mp3,news\n")
    result = run(corpus)
    assert [Path(entry.source).stem for entry in result.entries] == ["a", "b"]
    assert {Path(each.source).stem: each.reason for each in result.refused} == dict.fromkeys(
        "cde", "voted_down"
    )


def lhotse_recording(source="audio/ep.wav", kind="file", channels=(0,), **more):
    sources = [{"type": kind, "channels": channels, "source": source}]
    return {"id": "ep", "sources": sources, "sampling_rate": 16000, "duration": 60.0, **more}


def supervision(start, duration, text, **more):
    return {"id": text, "recording_id": "ep", "start": start, "duration": duration, "text": text, **more}


def cut(start, *supervisions, **recording):
    own = {"id": "c", "start": start, "duration": 20, "channel": 0, "supervisions": supervisions}
    return own | {"recording": lhotse_recording(**recording), "type": "MonoCut"}


@pytest.fixture(params=["jsonl.gz", "jsonl", "json", "json.gz"])
def save_lhotse(request, put):
    def write(name, *records):
        text = "\n".join(map(json.dumps, records)) if "l" in request.param else json.dumps(records, indent=2)
        data = gzip.compress(text.encode()) if "gz" in request.param else text
        return put(f"data/manifests/{name}.{request.param}", data)

    put("audio/ep.wav")
    return write


ANNA = {"speaker": "anna", "gender": "F", "language": "English", "custom": {"age": 30}}
SUPERVISED = [("t=11,13.5", H, "anna", "female", "30", "en"), ("t=15,17", M, None, None, None, None)]


def supervised(result):
    found = labels(result, "source", "text", "speaker", "gender", "age", "language")
    return [(source.partition("#")[2], *rest) for source, *rest in found]


def test_lhotse_cuts(corpus, save_lhotse, run):
    path = save_lhotse("cuts", cut(10, supervision(1, 2.5, H, **ANNA), supervision(5, 2, M)))
    assert supervised(run(path)) == supervised(run(corpus)) == SUPERVISED


def test_lhotse_recordings_and_supervisions(corpus, save_lhotse, run):
    recordings = save_lhotse("my_recordings_dev", lhotse_recording("flac -cds audio/ep.wav", "command"))
    path = save_lhotse("my_supervisions_dev", supervision(11, 2.5, H, **ANNA), supervision(15, 2, M))
    assert supervised(run(path)) == supervised(run(recordings)) == supervised(run(corpus)) == SUPERVISED
    before = fingerprint_inputs([str(recordings)], [])[0]
    save_lhotse("my_supervisions_dev", supervision(0, 60, H))
    assert fingerprint_inputs([str(recordings)], [])[0] != before
    assert labels(run(path), "source") == [(f"{corpus}/audio/ep.wav",)]
    recordings.unlink()
    with pytest.raises(MosscapError, match="need their recordings"):
        run(path)


def test_lhotse_channels_and_what_is_not_a_recording_as_it_was_made(save_lhotse, run):
    result = run(
        save_lhotse(
            "cuts",
            cut(0, supervision(1, 2, H, channel=1), channels=[0, 1]),
            cut(20, supervision(1, 2, M), transforms=[{"name": "Speed", "kwargs": {"factor": 1.1}}]),
            {"id": "m", "tracks": [{"cut": cut(40), "offset": 0}], "type": "MixedCut"},
            cut(40, {"id": "x"}),
        )
    )
    assert [(entry.text, entry.channel) for entry in result.entries] == [(H, 1)]
    causes = zip(result.refused, ["(Speed)", "mixed", "duration"], strict=True)
    assert all(cause in each.detail for each, cause in causes)


def test_a_packed_manifest_that_is_cut_short_is_named(put, run):
    put("a.wav")
    packed = gzip.compress(f"audio,text\na.wav,{H}\n".encode())
    assert labels(run(put("m.csv.gz", packed)), "text") == [(H,)]
    with pytest.raises(MosscapError, match=r"m\.csv\.gz: it cannot be unpacked"):
        run(put("m.csv.gz", packed[:-12]))


@pytest.mark.parametrize("indent", [None, 2])
def test_whisperx(corpus, put, save, run, indent):
    words = [
        {"word": "In", "start": 2.0, "end": 2.2, "score": 0.9, "speaker": "SPEAKER_00"},
        {"word": "1455?"},
        {"word": "Yes.", "start": 3.5, "end": 4.0, "speaker": "SPEAKER_01"},
    ]
    segments = [
        {"start": 0.1, "end": 1.5, "text": f" {H}", "speaker": "SPEAKER_01", "words": []},
        {"start": 2.0, "end": 4.0, "text": " In 1455? Yes.", "speaker": "SPEAKER_00", "words": words},
    ]
    put("h.wav"), save("h.json", json.dumps({"segments": segments, "language": "en"}, indent=indent))
    cues = (
        Cue(0.1, 1.5, H, "SPEAKER_01"),
        Cue(2, 2.2, "In 1455?", "SPEAKER_00"),
        Cue(3.5, 4, "Yes.", "SPEAKER_01"),
    )
    turns = tuple(Turn(cue.start_s, cue.end_s, cue.speaker) for cue in cues)
    assert labels(run(corpus), "cues", "turns") == [(cues, turns)]
    put("h.txt", f"{H}\nIn 1455? Yes.")
    assert labels(run(corpus), "text_from", "turns") == [(str(corpus / "h.txt"), turns)]


@pytest.fixture(params=["long_textgrid", "short_textgrid"])
def save_textgrid(request, put):
    from praatio import textgrid

    def write(tiers, encoding="utf-8"):
        grid, path = textgrid.Textgrid(), put("h.TextGrid")
        for name, intervals in tiers.items():
            grid.addTier(textgrid.IntervalTier(name, intervals, 0, 9))
        grid.save(str(path), request.param, includeBlankSpaces=True)
        path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")

    put("h.wav")
    return write


WORDS = [(0.5, 1, "très"), (1, 1.5, "bien"), (1.5, 3, "sil"), (3, 4, "merci")]
PHRASES = [(0.5, 1.5, "très bien"), (3, 4, "merci")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("tiers", "cues", "turns"),
    [
        ({"phones": [(0.5, 0.6, "t")], "Words": WORDS}, PHRASES, []),
        ({"ORT-MAU": WORDS, "speaker": [(0, 2, "A"), (2, 4, "B")]}, PHRASES, [(0, 2, "A"), (2, 4, "B")]),
        ({"words": WORDS, "sentence": [(0, 4, H)], "translation": [(0, 4, M)]}, [(0, 4, H)], []),
        ({"Mary": [(0, 4, H)]}, [(0, 4, H)], []),
        (
            {"A - words": WORDS[:2], "A - phones": [(0.5, 0.6, "t")], "B - words": [(1.2, 2, "oui")]},
            [(0.5, 1.5, "très bien", "A"), (1.2, 2, "oui", "B")],
            [(0.5, 1.5, "A"), (1.2, 2, "B")],
        ),
        ({"A": [(0, 2, H)], "B": [(3, 5, M)]}, [(0, 2, H, "A"), (3, 5, M, "B")], [(0, 2, "A"), (3, 5, "B")]),
    ],
)
def test_textgrids(corpus, save_textgrid, run, tiers, cues, turns, encoding):
    save_textgrid(tiers, encoding)
    expected = (tuple(Cue(*cue) for cue in cues), tuple(Turn(*turn) for turn in turns) or None)
    assert labels(run(corpus), "cues", "turns") == [expected]


@pytest.mark.parametrize(
    "tiers", [{"silences": [(0, 1, "silent"), (1, 2, "sounding")]}, {"en": [(0, 2, H)], "fr": [(0, 2, M)]}]
)
def test_a_textgrid_whose_speech_is_unclear_is_named(corpus, save_textgrid, run, tiers):
    save_textgrid(tiers)
    result = run(corpus)
    assert result.entries[0].text is None and "which tier" in result.unused[0].cause


def test_a_sidecar_is_named_only_where_it_differs_from_the_manifest(corpus, put, run):
    put("a.wav"), put("b.wav"), put("m.csv", f"audio,text\na.wav,{H}\nb.wav,{H}\n")
    put("a.txt", H.upper()), put("b.txt", M)
    assert run(corpus).unused == [(str(corpus / "b.txt"), "a manifest gives the text")]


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
