import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.captioning.gate import GATED_SCHEMA, REASONS, GateSettings, gate_emotions
from tests.assets.captioning.scored_sentences import BASELINE, ORDINARY, baseline_of, line, recording

MODES = ["delivery", "median", "hard", "soft", "dimension", "off"]


def gate(*lines, mode="median", baseline=BASELINE):
    return gate_emotions(recording(*lines), baseline, GateSettings(mode=mode))


@pytest.mark.parametrize(
    ("mode", "scores", "expected"),
    [
        ("median", {"genuineness": 5.2}, ("full", "genuine", 3, "genuine")),
        ("median", {"genuineness": 1.73}, ("full", "genuine", 3, None)),
        ("median", {"genuineness": 1.72}, ("capped", "below_median", 2, None)),
        ("median", {"genuineness": 1.16}, ("capped", "below_median", 2, None)),
        ("median", {"genuineness": 1.1}, ("dropped", "far_below_median", 0, "performed")),
        ("delivery", {"genuineness": 1.1}, ("dropped", "far_below_median", 0, "performed")),
        ("delivery", {"genuineness": 1.1, "VULN": 4.0}, ("capped", "borne_out", 2, None)),
        ("delivery", {"genuineness": 1.1, "S_PLAY": 5.0}, ("dropped", "far_below_median", 0, "performed")),
        ("median", {"genuineness": 1.1, "VULN": 4.0}, ("dropped", "far_below_median", 0, "performed")),
        ("hard", {"genuineness": 2.0}, ("full", "above_cut", 3, None)),
        ("hard", {"genuineness": 1.99}, ("dropped", "below_cut", 0, None)),
        ("soft", {"genuineness": 1.3}, ("capped", "below_median", 2, None)),
        ("soft", {"genuineness": 1.0}, ("dropped", "no_longer_salient", 0, "performed")),
        ("dimension", {"genuineness": 0.5}, ("full", "not_gated", 3, None)),
        ("off", {"genuineness": 0.0, "RCQL": 0.0}, ("full", "not_gated", 3, None)),
        *(
            (mode, {"genuineness": 3.0, "RCQL": 1.4}, ("dropped", "low_quality", 0, None))
            for mode in MODES[:5]
        ),
        *((mode, {"genuineness": None}, ("capped", "genuineness_unknown", 2, None)) for mode in MODES[:4]),
        ("median", {"RCQL": None}, ("full", "genuine", 3, None)),
    ],
)
def test_each_gates_decision_on_sadness_at_two_and_a_half(mode, scores, expected):
    gated = gate(line({"Sadness": 2.5}, **scores), mode=mode)
    assert gated.select("decision", "reason", "level", "note").rows() == [expected]
    assert gated["z"][0] == pytest.approx(2.5)
    assert gated["reason"][0] in REASONS


def test_a_cap_gives_the_plain_word_and_never_a_weaker_one():
    levels = [
        gate(*(line({"Anger": z}, genuineness=g) for z in (1.6, 1.9, 2.3, 9)))["level"].to_list()
        for g in (3, 1.5)
    ]
    assert levels == [[1, 2, 3, 4], [1, 2, 2, 2]]


def test_only_the_high_side_is_salient_and_the_strongest_comes_first():
    gated = gate(line({"Interest": -3, "Fear": 1.5}, Anger=None), line({"Fear": 2, "Sadness": 3}))
    assert gated.select("sentence_id", "emotion").rows() == [("take-1", "Sadness"), ("take-1", "Fear")]


@pytest.mark.parametrize("mode", MODES)
def test_nothing_salient_gives_an_empty_table(mode):
    for gated in (gate(mode=mode), gate(line(), mode=mode)):
        assert (gated.height, gated.schema) == (0, GATED_SCHEMA)


def test_a_baseline_without_genuineness_caps_and_one_centred_on_zero_passes():
    sad = line({"Sadness": 2.5}, genuineness=0.0)
    without = baseline_of({name: stats for name, stats in ORDINARY.items() if name != "genuineness"})
    at_zero = baseline_of(ORDINARY | {"genuineness": (0.0, 1.0)})
    for mode in ("median", "soft"):
        assert gate(sad, mode=mode, baseline=without)["decision"].to_list() == ["capped"]
        assert gate(sad, mode=mode, baseline=at_zero)["decision"].to_list() == ["full"]


@given(st.sampled_from(MODES), st.floats(1.51, 10), st.lists(st.floats(0, 6), min_size=2, max_size=12))
def test_lower_genuineness_never_strengthens_an_emotion(mode, z, values):
    gated = gate(*(line({"Anger": z}, genuineness=value) for value in sorted(values)), mode=mode)
    anger = gated.filter(emotion="Anger")
    assert anger.height == len(values)
    assert anger["level"].is_sorted()
    assert anger["note"].eq_missing("genuine").is_sorted()
