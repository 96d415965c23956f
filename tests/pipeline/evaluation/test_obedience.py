"""Real speech from Piper, through a server, the real ASR and the real scorer."""

import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest
from werkzeug.serving import make_server

from mosscap_assets.evaluation.prompts import as_lines
from mosscap_assets.review.app import create_app
from tests.pipeline.evaluation.test_suite import evaluate, outcomes, own_prompts, suite
from tests.pipeline.evaluation.voice import Voice, say, serving

pytestmark = pytest.mark.models

VOICES = {"timing": ("pace", "pause"), "sound": ("pitch", "loudness")}
TESTED = ("pace+", "pitch-", "loudness+", "pause")


@pytest.fixture(scope="module")
def evaluated(real, tmp_path_factory):
    """Each direction is obeyed by one of two voices, and ignored by the other."""
    bench = real.copy_to(tmp_path_factory.mktemp("evaluated"))
    prompts = suite(bench, "--concepts", ",".join([*TESTED, "Awe"]))

    def is_wanted(prompt):
        test = prompt.test
        if not test or test.concept not in TESTED:
            return bool(test) and prompt.id in ("en00-Awe", "en00-burst-laugh")
        return test.kind == "pair" or (test.concept == "loudness+" and test.level in (1, 3))

    wanted = list(filter(is_wanted, prompts))
    needed = {name for each in wanted for name in (each.id, each.test.control, *each.test.chance)}
    (path := bench.root / "some.jsonl").write_text(as_lines([each for each in prompts if each.id in needed]))
    for name, obeys in VOICES.items():
        with serving(Voice(obeys)) as address:
            evaluate(bench, "run", "--name", name, "--prompts", path, "--server", address)
    return bench


@contextmanager
def showing(bench):
    server = make_server("127.0.0.1", 0, create_app(bench.project), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def result(bench, name, concept, columns):
    return bench.sql(f"SELECT {columns} FROM obedience WHERE evaluation = ? AND concept = ?", name, concept)[
        0
    ]


@pytest.mark.parametrize("concept", TESTED)
@pytest.mark.parametrize("name", VOICES)
def test_a_voice_is_reported_as_obeying_just_what_it_obeys(evaluated, name, concept):
    obeyed, chance, verdict, advice = result(evaluated, name, concept, "obeyed, chance, verdict, advice")
    if concept.rstrip("+-") in VOICES[name]:
        assert obeyed >= 0.9 and verdict == "obeyed" and not advice
    else:
        assert obeyed <= 0.15 and verdict == "not obeyed" and advice
    assert chance <= 0.15


def test_sizes_rungs_leaks_and_judges(evaluated):
    columns = "effect, effect_high - effect_low, very_over_slightly, among_others, leaked"
    effect, width, *shares = result(evaluated, "sound", "loudness+", columns)
    assert effect == pytest.approx(8, abs=1) and width < 2 and shares == [1, 1, 0]
    assert (
        result(evaluated, "timing", "pause", "error_s")[0]
        < 0.15
        < result(evaluated, "sound", "pause", "error_s")[0]
    )
    judges = [result(evaluated, "sound", each, "judge, obeyed") for each in ("Awe", "burst.laugh")]
    assert judges == [("not judged", None), ("estimated", 0)]


def test_two_are_compared_in_the_terminal(evaluated):
    said = evaluate(evaluated, "report", "timing", "sound")
    assert re.search(r"pace\+ +timing +obeyed.*\npace\+ +sound +not obeyed", said)
    assert re.search(r"pace\+ \(\d+ rows?\)", said) and "without markup" in said


@pytest.mark.browser
def test_a_pair_can_be_heard_from_the_plot(evaluated, page):
    with showing(evaluated) as address:
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(f"{address}/evaluations")
        assert page.locator("svg.share").count() >= 2 * len(TESTED)
        page.click("text=pace+")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for button in page.locator("#pairs + table tbody tr").first.locator(".play").all():
            button.click()
            page.wait_for_function("() => document.getElementById('player').currentTime > 0")
        assert "pace-up" in page.evaluate("document.getElementById('player').src")


@dataclass
class Faulty(Voice):
    def speak(self, request):
        text = request["input"]
        words = re.sub(r"\(.*?\)|\[.*?\]", "", text)
        if "aloud" in text:
            return say(re.sub(r"[()\[\]]", ",", text).strip(","))
        return np.tile(
            say(words.split(".")[0] + "." if "skip" in text else words), 12 if "never" in text else 1
        )


def test_a_voice_that_reads_brackets_skips_or_never_stops_is_caught_as_that(real, tmp_path):
    expected = {
        "(much faster) This voice reads its captions aloud to us.": "markup_read_aloud",
        "It also reads this aloud. [pause 1.2s] Then it goes on.": "markup_read_aloud",
        "This one will skip a line. The other letter is on the table.": "skipped_sentence",
        "This voice is never going to stop.": "runaway",
        "(much faster) The faster train is much better than the bus.": "spoken",
    }
    bench = real.copy_to(tmp_path)
    with serving(Faulty()) as address:
        said = evaluate(
            bench, "run", "--name=a", "--prompts", own_prompts(bench, *expected), "--server", address
        )
    assert outcomes(bench) == expected and "read aloud in 2 of 3 takes" in said
