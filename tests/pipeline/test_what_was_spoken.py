"""A row holds one voice, and exactly the words and the sound that were spoken. All cases share one run."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from mosscap_assets.fitting.shipped.corpus import all_takes
from mosscap_assets.fitting.shipped.waves import trim_ends
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.sources.formats.alignments import textgrid_tiers
from tests.pipeline.workbench import Workbench

pytestmark = pytest.mark.models

RATE = 16_000
FORM = "It is of the first importance that the letter used should be fine in form."
PAUSES_S = [0.6, 1.4, 1.0, 1.8, 2.2]


def cases(data):
    """Each case's samples, rate and manifest fields. No two share a clip, or one would be a duplicate."""
    texts = {take.path.stem: take.text for take in all_takes(data, "ljspeech")}
    text = {int(name[-2:]): text for name, text in texts.items()}
    path = {number: data / f"speech/ljspeech/LJ001-{number:04}.flac" for number in text}
    lj = {number: load_audio(each) for number, each in path.items()}
    tiers = {number: textgrid_tiers(str(path[number].with_suffix(".TextGrid"))) for number in (2, 11)}
    used = next(word for word in tiers[11]["words"] if word.text == "used")
    last_phone = next(phone for phone in tiers[11]["phones"] if phone.end_s == used.end_s)
    lj[2][: round(tiers[2]["words"][0].end_s * RATE)] = 0
    narrow = [soxr.resample(lj[number], RATE, 8000) for number in (3, 7)]
    places = [np.arange(0, len(wave) - 1, 8000 / 44_100) for wave in narrow]
    thorsten = {n: load_audio(data / f"speech/thorsten/sample0{n}.flac") for n in (1, 2, 3, 4)}
    german = {"language": "de"}
    return {
        "added": (lj[15], RATE, {"text": text[15].replace("should be beautiful", "should not be beautiful")}),
        "changed": (lj[12], RATE, {"text": text[12].replace("more", "less")}),
        "silenced": (lj[2], RATE, {"text": text[2].capitalize()}),
        "cut": (lj[11][: round(last_phone.start_s * RATE)], RATE, {"text": FORM.partition(" should")[0]}),
        "upper": (lj[9], RATE, {"text": re.sub("[,.]", "", text[9]).upper()}),
        "lower": (lj[16], RATE, {"text": text[16].replace(",", "").lower()}),
        "tags": (lj[8], RATE, {"text": "HAS NEVER <COMMA> BEEN SURPASSED <PERIOD>"}),
        "spaced": (lj[13], RATE, {"text": "than in the same oper ations with u g l y ones."}),
        "twice_encoded": (
            thorsten[2],
            RATE,
            german | {"text": "Eure Tröte nervt.".encode().decode("cp1252")},
        ),
        "over_full_scale": (1.8 * lj[4] / np.abs(lj[4]).max(), RATE, {}),
        "offset": (0.5 * lj[6] + 0.2, RATE, {}),
        "held": (narrow[0][places[0].astype(int)], 44_100, {}),
        "linear": (np.interp(places[1], np.arange(len(narrow[1])), narrow[1]), 44_100, {}),
        "marked_up": (lj[10], RATE, {"gender": "<b>female</b>"}),
        "months": (thorsten[1], RATE, german | {"age": "18 months"}),
        "six": (thorsten[3], RATE, german | {"age": "six"}),
    }


def spliced(data, names, gaps_s):
    waves = (trim_ends(load_audio(data / f"acted/emodb/{name}.ogg")) for name in names.split())
    return np.concatenate(
        [np.pad(w, (0, round(gap_s * RATE))) for w, gap_s in zip(waves, gaps_s, strict=True)]
    )


@pytest.fixture(scope="module")
def bench(shared_data, tmp_path_factory):
    bench = Workbench(tmp_path_factory.mktemp("spoken"), real_models=True)
    unnamed = {"language": "de", "speaker": None}
    neutral = "08a01Na 08a02Na 08a04Nc 08a05Nb 08a07Na 08b01Na"
    quarrel = "08a01Wa 16a04Fa 08a02Fe 16a05Wb 08a07Wc 16b01Fa 08b02Ff 16b03Wb 08b09Wa 16b10Fb"
    given = cases(shared_data) | {
        "neutral": (spliced(shared_data, neutral, [*PAUSES_S, 0.3]), RATE, unnamed),
        "quarrel": (spliced(shared_data, quarrel, [0.6] * 10), RATE, unnamed),
    }
    bench.audio.mkdir(exist_ok=True)
    with (bench.audio / "manifest.jsonl").open("w") as manifest:
        for name, (wave, rate, fields) in given.items():
            soundfile.write(bench.audio / f"{name}.wav", wave, rate, "FLOAT")
            print(json.dumps({"audio": name, "language": "en", "speaker": name} | fields), file=manifest)
    bench.mosscap("run", bench.audio, "--set=augment.enabled=false")
    return bench


def rows_of(bench, name):
    own = "SELECT clip_id FROM clips JOIN raw_audio r USING (recording_id) WHERE r.source LIKE ?"
    rows = {Path(row["audio"]).stem: row for row in bench.rows()}
    return [
        [rows[clip_id][key] for key in ("instruction", "text", "audio")]
        for clip_id in bench.column(own, f"%/{name}.wav")
    ]


def words_of(bench, name):
    return " ".join(
        word for _, text, _ in rows_of(bench, name) for word in re.sub(r"[(\[].*?[)\]]", "", text).split()
    )


def sound_of(bench, name):
    [(_, _, audio)] = rows_of(bench, name)
    return soundfile.read(bench.export / audio)[0]


@pytest.mark.parametrize(("name", "word"), [("added", "not"), ("changed", "less"), ("silenced", "in")])
def test_a_word_that_was_not_spoken_is_not_exported(bench, name, word):
    assert not re.search(rf"\b{word}\b", words_of(bench, name).lower())
    reasons = bench.column("SELECT reason FROM rejections WHERE source LIKE ?", f"%/{name}.wav")
    assert words_of(bench, name) or "transcript_mismatch" in reasons


def test_a_file_cut_before_its_last_consonant_is_truncated(bench):
    assert bench.column("SELECT reason FROM rejections WHERE source LIKE '%/cut.wav'") == ["truncated"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("upper", r"Printing,? then, for our purpose, may be considered as the art of .* movable types\."),
        ("lower", r"The Middle Ages brought calligraphy to perfection, and it was natural,? therefore\W*"),
        ("tags", r"[Hh]as never, been surpassed\."),
        ("spaced", r"than in the same operations with ugly ones\."),
        ("twice_encoded", r"Eure Tröte nervt\."),
        ("over_full_scale", r"Produced the block books, .* printed book\.+"),
    ],
)
def test_a_text_is_written_as_people_write(bench, name, expected):
    assert re.fullmatch(expected, words_of(bench, name))


def test_peaks_over_full_scale_are_not_flattened(bench, shared_data):
    def crest(wave):
        return np.abs(wave).max() / wave.std()

    source = load_audio(shared_data / "speech/ljspeech/LJ001-0004.flac")
    assert crest(sound_of(bench, "over_full_scale")) == pytest.approx(crest(source), rel=0.1)


def test_a_dc_offset_is_removed(bench):
    sound = sound_of(bench, "offset")
    assert abs(sound.mean()) < 0.01 * sound.std() and np.abs(sound[[0, -1]]).max() < 0.1 * sound.std()


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("held", "narrowband|telephone"),
        ("linear", "narrowband|telephone"),
        ("marked_up", "woman"),
        ("months", "child"),
        ("six", "child"),
    ],
)
def test_the_instruction_says_what_is_true(bench, name, phrase):
    instructions = [instruction for instruction, *_ in rows_of(bench, name)]
    assert instructions and all(re.search(phrase, each.lower()) and "<" not in each for each in instructions)


def test_one_actors_sentences_are_one_clip_with_every_pause(bench):
    [(_, text, _)] = rows_of(bench, "neutral")
    assert [float(s) for s in re.findall(r"\[pause ([\d.]+)s\]", text)] == pytest.approx(PAUSES_S, abs=0.11)


def test_two_actresses_who_alternate_share_no_clip(bench):
    rows = rows_of(bench, "quarrel")
    assert len(rows) >= 8 and not any(re.search(r"pause 0\.[5-7]s", text) for _, text, _ in rows)
