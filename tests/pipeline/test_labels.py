"""Supplied labels, and learning from them, through the command line."""

import json

import pytest

from mosscap_resources.errors import MosscapError
from tests.pipeline.workbench import write_speech

ORIGINS = "SELECT parse_filename(source, true), origin, concepts FROM sentences WHERE source LIKE '%takes%'"


def add_takes(bench, count=8):
    """The toy scorer tells the two sentences apart, so one of them can stand for a style."""
    for number in range(count):
        for name in ("workshop", "lighthouse"):
            write_speech(bench.audio / "en" / "takes" / f"{name}{number}.wav", name, gain=0.9 - number / 20)


def label(bench, labels, column="emotion"):
    rows = "".join(f"takes/{name}.wav,{value}\n" for name, value in labels.items())
    (bench.audio / "en" / "cast.csv").write_text(f"audio,{column}\n{rows}", "utf-8")


def outcomes(bench):
    return {
        name: (origin, [each for each in concepts if each[-1] not in "+-"])
        for name, origin, concepts in bench.sql(ORIGINS)
    }


def test_a_changed_label_redoes_its_captions_alone_and_everything_says_where_it_came_from(bench, ran):
    add_takes(bench, 2)
    label(bench, {"workshop0": "SAD", "workshop1": "hapy", "lighthouse0": "hapy"})
    report = bench.run()
    assert "'SAD' as Sadness (1)" in report and report.count("'hapy' (2): the nearest known is 'happy'") == 1
    assert (
        outcomes(bench)["workshop0"] == ("supplied", ["Sadness"])
        and outcomes(bench)["workshop1"][0] == "scorer"
    )
    label(bench, {"workshop0": "fear", "workshop1": "hapy", "lighthouse0": "hapy"})
    ran.clear()
    bench.run()
    assert {stage: len(own) for stage, own in ran.items()} == {"captions": 1, "training_prompts": 1}
    assert "Captions: 11 from the scorer, 3 supplied" in bench.run('labels.emotions={ hapy = "happy" }')
    [row] = [row for row in bench.rows() if row["source"].endswith("workshop0.wav")]
    assert "Fear" in row["concepts"] and "Anger" not in row["concepts"]
    [sentence] = bench.column("SELECT sentence_id FROM sentences WHERE source LIKE '%workshop0%'")
    assert "supplied with the recording" in bench.mosscap("explain", sentence)
    assert "| Supplied with the recordings | 3 |" in (bench.export / "README.md").read_text("utf-8")


def test_the_plan_shows_what_the_pattern_matched_before_any_model_runs(bench, ran):
    for number, name in enumerate(("anna_sad_1", "anna_ANG_2", "bo_sad_3")):
        write_speech(bench.audio / "en" / f"{name}.wav", gain=0.9 - number / 20)
    planned = bench.mosscap("plan", "--set", "inputs.pattern={speaker}_{emotion}_*")
    assert "matches 3 of 5 paths" in planned and "speaker: 'anna' (2), 'bo' (1)" in planned
    assert "'sad' as Sadness (2), 'ANG' as Anger (1)" in planned and not ran


def test_a_caption_column_that_holds_transcripts_gives_no_direction(bench):
    add_takes(bench, 1)
    label(bench, {"workshop0": "good morning and welcome to the workshop", "lighthouse0": "dry"}, "caption")
    assert "so are not directions: 1." in bench.run()
    assert bench.column("SELECT caption FROM captions WHERE origin = 'supplied'") == ["dry"]


def test_a_few_labels_teach_the_rest_without_a_model(bench, ran):
    add_takes(bench)
    with (bench.project / "lexicon.toml").open("a", encoding="utf-8") as lexicon:
        lexicon.write('\n[styles]\nsarcastic = ["sarcastic"]\n')
    bench.run()
    with pytest.raises(MosscapError, match="0 labelled sentences"):
        bench.mosscap("fit")
    label(
        bench,
        {
            f"{name}{n}": own
            for name, own in (("workshop", "sarcastic"), ("lighthouse", "neutral"))
            for n in range(6)
        },
    )
    assert "passed" in bench.mosscap("fit") and not (bench.project / "learnt.json").exists()
    assert "10 labelled sentences" in bench.mosscap("fit", "--hold-out=*0.wav")
    with pytest.raises(MosscapError, match="no speaker or file"):
        bench.mosscap("fit", "--hold-out=nobody")
    bench.mosscap("fit", "--apply")
    assert "the learnt labels changed" in bench.mosscap("plan")
    ran.clear()
    bench.run()
    found = outcomes(bench)
    assert found["workshop7"] == ("learnt", ["sarcastic"]) and "sarcastic" not in found["lighthouse7"][1]
    assert ran.keys() == {"captions", "training_prompts"}
    assert all(
        "sarcastic" in row["instruction"] + row["text"]
        for row in bench.rows()
        if "takes/work" in row["source"]
    )

    learnt = json.loads((path := bench.project / "learnt.json").read_text("utf-8"))
    for change, cause in (({"embedding": "other"}, "another scorer"), ({"slots": []}, "is damaged")):
        path.write_text(json.dumps(learnt | change), "utf-8")
        with pytest.raises(MosscapError, match=f"learnt.json .*{cause}"):
            bench.run()
    path.unlink()
    bench.run()
    assert outcomes(bench)["workshop7"][0] == "scorer"
