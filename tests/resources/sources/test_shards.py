import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from mosscap_resources.audio import limits
from mosscap_resources.audio.reading import storage
from mosscap_resources.sources import cache
from tests.resources.audio.media import decoded, write_tar


def noise(seed):
    return np.random.default_rng(seed).integers(-9000, 9000, 16_000, dtype=np.int16)


def flac(seed):
    file = io.BytesIO()
    soundfile.write(file, noise(seed), 16_000, format="FLAC")
    return file.getvalue()


def emilia(count):
    members = {}
    for index in range(count):
        note = {"wav": "x.mp3", "text": f" Clip {index}.", "speaker": "S0", "language": "de", "start": 70}
        members |= {f"part/{index}.json": json.dumps(note).encode(), f"part/{index}.flac": flac(index)}
    return members


@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz"])
def test_members_are_read_in_place(corpus, run, name, monkeypatch):
    shard = write_tar(corpus / name, emilia(3) | {"../../escape.flac": flac(3), "part/._0.flac": b"x"})
    entries = run(corpus).entries
    assert [(entry.text, entry.language, entry.speaker) for entry in entries[:3]] == [
        (f"Clip {index}.", "de", "S0") for index in range(3)
    ]
    assert entries[3].source == f"{shard}#../../escape.flac" and len(entries) == 4
    for index in (2, 0, 3, 1):
        np.testing.assert_array_equal(decoded(entries[index].audio) * 32768, noise(index))
    assert not list(corpus.parent.parent.glob("**/escape.flac"))

    monkeypatch.setattr(cache, "read_table", None)
    assert run(corpus).entries == entries


def test_an_unpacked_shard_gives_the_same_facts(corpus, put, run):
    write_tar(corpus / "s.tar", emilia(1))
    for name, data in emilia(1).items():
        put(name, data)
    loose, packed = ((e.content_id, e.text, e.language, e.speaker) for e in run(corpus).entries)
    assert loose == packed


def test_passes_over_a_gzipped_shard_do_not_start_again_for_each_member(corpus, run, monkeypatch):
    shard = write_tar(corpus / "s.tar.gz", emilia(200))
    entries, bytes_read = run(corpus).entries, []

    class Counted(io.BytesIO):
        def read(self, count=-1):
            data = super().read(count)
            bytes_read.append(len(data))
            return data

    class CountedPath(type(shard)):
        def open(self, mode, buffering=-1):
            return super().open(mode, 0) if buffering == 0 else Counted(shard_bytes)

    shard_bytes = shard.read_bytes()
    monkeypatch.setattr(storage, "local_path", CountedPath)
    monkeypatch.setattr(storage, "_PIECE_BYTES", 1 << 20)

    def one_pass(indexes):
        return all(np.array_equal(decoded(entries[i].audio) * 32768, noise(i)) for i in indexes)

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(one_pass, [range(100), range(100, 200)]))
    assert len(shard_bytes) / 2 < sum(bytes_read) < 6 * len(shard_bytes)


@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz"])
def test_a_cut_shard_gives_its_whole_members_and_is_noted(corpus, run, name):
    shard = write_tar(corpus / name, emilia(4))
    shard.write_bytes(shard.read_bytes()[: shard.stat().st_size * 5 // 8])
    result = run(corpus)
    assert (len(result.entries), [refusal.reason for refusal in result.refused]) == (2, ["damaged"])
    np.testing.assert_array_equal(decoded(result.entries[1].audio) * 32768, noise(1))


def test_a_shard_cut_between_members_is_noted(corpus, run):
    shard = write_tar(corpus / "s.tar", {"a.wav": bytes(512), "b.wav": bytes(512)})
    shard.write_bytes(shard.read_bytes()[:1024])
    assert [refusal.reason for refusal in run(corpus).refused] == ["damaged"]


def test_limits_and_bad_notes_cost_one_member_each(corpus, run, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBER_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 100)
    members = {"a.mp3": bytes(101), "b.mp3": b"b", "b.json": b"{", "c.mp3": b"c", "c.txt": b"c" * 101}
    write_tar(corpus / "s.tar", members | {"d.mp3": b"d", "d.txt": b"Dee."})
    result = run(corpus)
    assert [entry.text for entry in result.entries] == ["Dee."]
    assert [refusal.reason for refusal in result.refused] == ["too_large", "bad_sidecar", "bad_sidecar"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_members_text_that_is_not_utf8_is_refused(corpus, run, encoding):
    write_tar(corpus / "s.tar", {"a.mp3": b"a", "a.txt": "Don’t.".encode(encoding), "b.mp3": b"b"})
    (refusal,) = run(corpus).refused
    assert refusal.source.endswith("#a.mp3") and "not UTF-8" in refusal.detail
