"""A silence inside a sentence, from its stored offset to the row's text."""

import pytest

from mosscap_assets.training_prompts.notation.inline import parse
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording, stored
from tests.assets.training_prompts.read_back import strip_markup


def clip_of(heard, text=None, seconds=0.84, **given):
    """`heard` has a bar at each silence, and `text` is its corrected transcript."""
    parts = heard.split("|")
    pauses = [
        {"offset": len("".join(parts[:count])), "start_s": 1.0, "duration_s": seconds}
        for count in range(1, len(parts))
    ]
    sentence = line(text=text or "".join(parts), original_text="".join(parts), pauses=pauses, **given)
    return stored(captioned(recording(sentence)))


def text_of(clip, **settings):
    return render_variant(clip, 0, AugmentSettings(enabled=False, **settings), LEXICON)["text"]


def test_the_words_after_a_pause_get_no_caption_and_no_duration():
    clip = clip_of("We went| down to| the sea.", caption_override=["slow"])
    assert text_of(clip) == "(slow) We went [pause 0.8s] down to [pause 0.8s] the sea."
    text = text_of(clip, quotes=True, duration="sentence")
    assert text.endswith('} (slow) "We went" [pause 0.8s] "down to" [pause 0.8s] "the sea."')
    assert len(parse(text).units) == 3


def test_it_is_kept_in_the_rows_that_keep_pauses():
    clip = clip_of("We went| down to the sea.")
    texts = [render_variant(clip, n, AugmentSettings(), LEXICON)["text"] for n in range(400)]
    assert sum("[pause" in text for text in texts) / 400 == pytest.approx(0.5, abs=0.08)
    assert set(map(strip_markup, texts)) == {"We went down to the sea."}


def test_a_short_silence_is_not_written():
    assert text_of(clip_of("We went| home.", seconds=0.17)) == "We went home."


@pytest.mark.parametrize(
    ("heard", "text", "expected"),
    [
        (
            "We went| down to the sea.",
            "And so we all went, down to sea.",
            "And so we all went, | down to sea.",
        ),
        ("We want| town to the sea.", "We went down to the sea.", "We went | down to the sea."),
        ("We went| down to the sea.", "We went far down to the sea.", "We went far down to the sea."),
        ("We went| down to the sea.", "Down to the sea.", "Down to the sea."),
        ("I I| I went.", "I I went.", "I I went."),
        ("We went| home.", "Nothing like it at all.", "Nothing like it at all."),
        ('He (a vet) said| "go  on"| twice.', None, "He a vet said | “go on” | twice."),
        ("我们去了，|海边。", "他和我们去了，海边。", "他和我们去了， | 海边。"),
    ],
)
def test_it_follows_its_words_through_an_edit_or_is_left_out(heard, text, expected):
    assert text_of(clip_of(heard, text)).replace("[pause 0.8s]", "|") == expected
