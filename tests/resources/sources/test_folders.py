import os
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Turn
from mosscap_resources.sources import cache
from mosscap_resources.sources.fingerprint import fingerprint_inputs
from tests.resources.audio.media import encode, voice


def names(result):
    return [entry.source.partition("/corpus/")[2] for entry in result.entries]


def test_audio_is_found_and_the_rest_passed_over(corpus, put, run):
    audio = ["100% 'é' 語.WAV", "a*.mp3", "take [1].flac", "video.mkv", "x/take.wav", "y/take.wav"]
    for name in [*audio, "._a.wav", ".git/a.wav", "cover.jpg", "notes.txt", "README", "a.m3u", "b.mp3.part"]:
        put(name)
    put("prices.csv", "file,price\nreport.pdf,3\n")
    put("log.jsonl", '{"step": 1}\n')
    put("z.sound", b"RIFF\0\0\0\0WAVEfmt ")
    os.mkfifo(corpus / "pipe.wav")
    result = run(corpus)
    assert (names(result), result.refused) == ([*audio, "z.sound"], [])


@pytest.mark.parametrize(
    "recipe", ["flac:flac", "mp3:mp3", "aac:aac", "m4a:aac", "flv:aac", "mkv:flac", "ts:mp2", "mpg:mp2"]
)
def test_audio_without_an_extension_is_known_by_its_start(corpus, run, recipe):
    suffix, codec = recipe.split(":")
    encode(corpus / f"a.{suffix}", voice(0.5), codec).rename(corpus / "take")
    (entry,) = run(corpus).entries
    assert inspect_audio(entry.audio).duration_s == pytest.approx(0.5, abs=0.15)


def test_copies_are_listed_but_one_file_only_once(corpus, put, run):
    put("a.wav", "same"), put("copy.wav", "same"), put("sub/b.wav")
    (corpus / "sub/loop").symlink_to(corpus)
    (corpus / "up").symlink_to(corpus.parent)
    (corpus / "alias").symlink_to(corpus / "sub")
    (corpus / "self").symlink_to(corpus / "self")
    (corpus / "link.wav").symlink_to(corpus / "a.wav")
    (corpus / "dead.wav").symlink_to(corpus / "gone.wav")
    result = run(corpus, corpus / "**/*.wav", corpus / "a.wav")
    assert names(result) == ["a.wav", "copy.wav", "sub/b.wav"]
    assert result.entries[0].content_id == result.entries[1].content_id != result.entries[2].content_id
    assert [refusal.reason for refusal in result.refused] == ["missing_audio"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("t[1].wav", ["t[1].wav"]),
        ("t[12].wav", ["t1.wav"]),
        ("d[1]/*.wav", ["d[1]/a.wav"]),
        ("*/a.wav", ["d1/a.wav", "d[1]/a.wav"]),
        ("**/b.*", ["d1/e/b.mp3"]),
        ("d?", ["d1/a.wav", "d1/e/b.mp3"]),
    ],
)
def test_globs_and_names_that_look_like_them(corpus, put, run, pattern, expected, monkeypatch):
    for name in ("t[1].wav", "t1.wav", "d[1]/a.wav", "d1/a.wav", "d1/e/b.mp3"):
        put(name)
    monkeypatch.chdir(corpus)
    assert names(run(pattern)) == expected


def test_a_glob_that_the_shell_expanded(corpus, put, run):
    put("a.wav"), put("a.txt", "Hello."), put("a.json", "{}"), put("cover.jpg"), put("notes.txt")
    assert [entry.text for entry in run(*corpus.iterdir()).entries] == ["Hello."]


@pytest.mark.parametrize("given", ["gone", "mount", "mount/*.wav", "gone/*.wav", "art"])
def test_an_input_without_audio_stops_the_run(corpus, put, run, given):
    put("good/a.wav"), put("art/cover.jpg"), put("art/README")
    (corpus / "mount").mkdir()
    with pytest.raises(MosscapError, match=given.partition("/")[0]):
        run(corpus / "good", corpus / given)


def test_an_unreadable_subfolder_stops_the_run(corpus, put, run, monkeypatch):
    put("a.wav"), put("locked/b.wav")
    scandir = os.scandir

    def refusing(path):
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch, pytest.raises(MosscapError, match="locked cannot be read"):
        patch.setattr(os, "scandir", refusing)
        run(corpus)


def test_a_linked_drive_that_goes_away_stops_the_run(corpus, put, run):
    put("a.wav"), put("../drive/b.wav")
    (corpus / "more").symlink_to(corpus.parent / "drive")
    assert names(run(corpus)) == ["a.wav", "more/b.wav"]
    (corpus.parent / "drive").rename(corpus.parent / "unmounted")
    with pytest.raises(MosscapError, match="leads nowhere"):
        run(corpus)


def test_exports_are_never_read_back(corpus, put, run):
    put("export/a.wav"), put("own/b.flac"), put("other/mosscap.toml"), put("other/export/clips/c.flac")
    assert names(run(corpus, exclude=[corpus / "own"])) == ["export/a.wav"]
    with pytest.raises(MosscapError, match="own output"):
        run(corpus / "other/export/clips")


def test_a_name_that_is_not_utf8_can_be_stored_and_decoded(corpus, put, run):
    soundfile.write(corpus / "a.wav", voice(1), 16_000)
    (corpus / "a.wav").rename(corpus / os.fsdecode(b"caf\xe9 %41.wav"))
    (entry,) = run(corpus).entries
    assert entry.source.endswith("caf\\xe9 %41.wav")
    assert entry.audio.path.isascii()
    assert inspect_audio(entry.audio).duration_s == 1


def test_language_comes_from_manifest_then_argument_then_folder(corpus, put, run):
    put("de/a.wav"), put("de/new/b.wav"), put("de/English/c.wav"), put("no/d.wav")
    put("list.csv", "audio,language\nde/a.wav,French\n")
    assert [entry.language for entry in run(corpus).entries] == [None, "fr", "de", None]
    assert [entry.language for entry in run(corpus, language="JA").entries] == ["ja", "fr", "ja", "ja"]
    assert [entry.language for entry in run(corpus / "de").entries] == [None, "de", "de"]
    assert [entry.language for entry in run(corpus / "de/new").entries] == [None]


def test_sidecars(corpus, put, run):
    put("my a.wav"), put("my a.TXT", "\ufeffOne (see\0 above),\r\ntwo.\r\n")
    lines = [
        ";; a comment",
        "SPEAKER my a 1 2,5 1 <NA> <NA> Bo Li <NA> <NA>",
        "SPEAKER\tmy a\t1\t0\t2\t<NA>\t<NA>\tal\t<NA>\t<NA>",
        "SPEAKER b 1 0 9 <NA> <NA> cy <NA> <NA>",
    ]
    put("my a.rttm", "\r\n".join(lines))
    (entry,) = run(corpus).entries
    assert entry.text == "One (see above),\ntwo."
    assert entry.turns == (Turn(0, 2, "al"), Turn(2.5, 3.5, "Bo Li"))

    (span,) = run(put("m.csv", "audio,start,end\nmy a.wav,1.5,3\n")).entries
    assert (span.text, span.turns) == (None, (Turn(0, 0.5, "al"), Turn(1, 1.5, "Bo Li")))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "Grüße".encode("cp1252"), "not UTF-8"),
        ("a.txt", "Hello".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", "Привет, мир".encode("utf-16-le"), "not UTF-8"),
        ("a.rttm", "\nSPEAKER a 1 soon 2 <NA> <NA> al <NA> <NA>", "line 2"),
    ],
)
def test_a_bad_sidecar_sets_its_recording_aside(corpus, put, run, name, content, cause):
    put("a.wav"), put("b.wav"), put(name, content)
    result = run(corpus)
    assert names(result) == ["b.wav"]
    assert name in result.refused[0].detail and cause in result.refused[0].detail


@pytest.fixture
def hashed(monkeypatch):
    paths, file_digest = [], cache.file_digest
    monkeypatch.setattr(cache, "file_digest", lambda path: paths.append(path.name) or file_digest(path))
    return paths


def test_only_changed_files_are_read_again(corpus, put, run, hashed):
    put("a.wav"), put("b.wav", "old")
    first = run(corpus)
    assert run(corpus) == first and hashed == ["a.wav", "b.wav"]

    before = (corpus / "b.wav").stat()
    while (corpus / "b.wav").stat().st_ctime_ns == before.st_ctime_ns:
        os.utime(put("b.wav", "new"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(corpus).entries[1].content_id != first.entries[1].content_id
    assert hashed[2:] == ["b.wav"]


def test_hashes_are_saved_along_the_way(tmp_path, put, hashed, monkeypatch):
    path = put("a.wav")
    monkeypatch.setattr(cache, "SAVE_EVERY_SECONDS", 0)
    for _ in range(2):
        cache.ScanCache(tmp_path).content_id(str(path), path.stat())
    assert hashed == ["a.wav"]


def test_the_listing_follows_audio_and_sidecars_only(corpus, put):
    put("a.wav")
    manifest = put("../lists/m.csv", "audio\n../corpus/a.wav\n")
    seen = [fingerprint_inputs([str(given)], []) for given in (corpus, manifest)]
    put("cover.jpg")
    assert [fingerprint_inputs([str(given)], []) for given in (corpus, manifest)] == seen
    changed = put("a.txt").stat().st_ctime
    for given, (fingerprint, _) in zip((corpus, manifest), seen, strict=True):
        assert (
            fingerprint_inputs([str(given)], []) != (fingerprint, changed)
            and fingerprint_inputs([str(given)], [])[1] == changed
        )


def test_a_scan_loads_no_decoder_or_model():
    code = "import sys, mosscap_resources.sources.scan; sys.exit(bool({'av', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3]).returncode == 0
