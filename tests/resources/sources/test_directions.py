"""Emotions, intensities and captions, from rows and from paths."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mosscap_resources.sources.path_pattern import PathPattern
from tests.resources.audio.media import write_tar
from tests.resources.sources.test_shards import flac


def directions(result):
    return [
        (each.supplied_emotion, each.supplied_intensity, each.supplied_caption) for each in result.entries
    ]


@pytest.mark.parametrize(
    "header", ["emotion,intensity,caption", "Style,Emotion Level,DIRECTION", "label,strength,caption"]
)
def test_a_manifest_gives_them_under_their_usual_names(put, run, header):
    put("a.wav"), put("b.wav")
    result = run(put("m.csv", f'audio,{header}\na.wav, ANG ,HI,"dry, slow"\nb.wav,n/a,,\n'))
    assert (directions(result), result.unused) == ([("ANG", "HI", "dry, slow"), (None,) * 3], [])


def test_no_value_costs_the_recording(put, run):
    values = [{"Anger": 2.0}, True, ["sad", "slow"], 3, [[1]]]
    rows = (json.dumps({"audio": put(f"{n}.wav").name, "emotion": value}) for n, value in enumerate(values))
    result = run(put("m.jsonl", "\n".join(rows)))
    assert [each.supplied_emotion for each in result.entries] == [None, None, "sad, slow", "3", None]


def test_shards_and_parquet_give_them_too(corpus, run):
    write_tar(
        corpus / "s.tar", {"sad/0.flac": flac(0), "sad/0.json": b'{"emotion": "joy"}', "sad/1.flac": flac(1)}
    )
    classes = {"huggingface": json.dumps({"info": {"features": {"label": {"names": ["neutral", "anger"]}}}})}
    table = pa.Table.from_pylist(
        [{"audio": {"bytes": flac(2), "path": "a.flac"}, "label": 1}], metadata=classes
    )
    pq.write_table(table, corpus / "t.parquet")
    entries = run(corpus, pattern=PathPattern("s.tar/{emotion}/*")).entries
    assert [each.supplied_emotion for each in entries] == ["joy", "sad", "anger"]


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{emotion}/*", "/data/sad/angry/take1.wav", {"emotion": "angry"}),
        ("{emotion}/", "/data/angry/take1.wav#t=1,2.5", {"emotion": "angry"}),
        ("{speaker}_{emotion}_*.wav", "/d/anna_sad_03_b.WAV", {"speaker": "anna", "emotion": "sad"}),
        ("*_{emotion}_{intensity}", "/d/1001_ANG_HI.wav", {"emotion": "ANG", "intensity": "HI"}),
        ("{speaker}/{Style}/*", "/d/a (b)/sad/1.wav", {"speaker": "a (b)", "emotion": "sad"}),
        (r"(?P<emotion>\w+)/", "/home/me/angry/take1.wav", {"emotion": "angry"}),
        (r"^(?P<speaker>\d\d)...(?<emotion>[A-Z])", "/d/03a01Fa.wav", {"speaker": "03", "emotion": "F"}),
        ("{speaker}_{emotion}_*", "/a_b_c/take1.wav", None),
    ],
)
def test_a_pattern_takes_labels_from_the_end_of_the_path(pattern, path, fields):
    assert PathPattern(pattern).fields(path) == fields


@pytest.mark.parametrize(
    ("pattern", "cause"), [("{emotoin}/*", "'emotoin' is not"), ("*.wav", "no label"), ("(?P<a", "regular")]
)
def test_a_pattern_that_can_give_nothing_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        PathPattern(pattern)


def test_a_manifest_comes_before_the_pattern_and_a_path_that_does_not_match_is_named(corpus, put, run):
    for name in ("anna_sad_1.wav", "bo_sad_2.wav", "stray.wav"):
        put(name)
    put("m.csv", "audio,emotion\nbo_sad_2.wav,angry\n")
    result = run(corpus, pattern=PathPattern("{speaker}_{emotion}_*"))
    found = [(each.speaker, each.supplied_emotion) for each in result.entries]
    assert found == [("anna", "sad"), ("bo", "angry"), (None, None)]
    assert result.unused == [
        (str(corpus / "stray.wav"), "its path does not match inputs.pattern, so it gets no labels from it")
    ]
