"""Builds scored sentences from z-scores, against a baseline shaped like LAION's."""

import json

import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import (
    Baseline,
    BaselineSettings,
    MeasuredStats,
    score_stats,
)
from mosscap_assets.captioning.captioner import Captioner
from mosscap_assets.captioning.gate import GateSettings
from mosscap_assets.captioning.labels.reader import LabelReader, LabelSettings
from mosscap_assets.captioning.lexicon import load_lexicon
from mosscap_assets.captioning.sentence_table import SENTENCE_SCHEMA, sentence_table
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.profile import with_speakers
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS, SCORES

LEXICON = load_lexicon()
READER = LabelReader(LEXICON, LabelSettings())
ORDINARY = {
    **dict.fromkeys(DIMENSIONS, (2.9, 0.8)),
    **dict.fromkeys(EMOTIONS, (0.0, 0.37)),
    "AGEV": (3.3, 1.2),
    "EXPL": (0.15, 0.23),
    "genuineness": (1.73, 1.45),
    "blend": (2.2, 2.3),
}


def baseline_of(stats):
    settings = BaselineSettings()
    return Baseline(
        "laion",
        {n: score_stats(n, MeasuredStats(median=m, spread=s), settings) for n, (m, s) in stats.items()},
    )


BASELINE = baseline_of(ORDINARY)


def line(z=None, **given):
    """One sentence: `z` holds z-scores, and keywords hold raw values, fields or `seconds`."""
    return {name: ORDINARY[name][0] + value * ORDINARY[name][1] for name, value in (z or {}).items()} | given


def recording(*lines, **shared):
    rows, start = [], 0.5
    for index, given in enumerate(lines):
        given = shared | given
        end = start + given.pop("seconds", 3.0)
        row = {name: median for name, (median, _) in ORDINARY.items()} | {
            "recording_id": "take",
            "sentence_id": f"{given.get('recording_id', 'take')}-{index}",
            "language": "en",
            "text": f"This is line {index}.",
            "speaker": "voice-1",
            "start_s": start,
            "end_s": end,
            "cut_start_s": start - 0.15,
            "cut_end_s": end + 0.15,
            "pause_after_s": 0.5,
        }
        rows.append(row | given)
        start = end + (0.5 if rows[-1]["pause_after_s"] is None else rows[-1]["pause_after_s"])
    return with_speakers(sentence_table(pl.DataFrame(rows, schema=SENTENCE_SCHEMA)))


def random_corpus(count, seed=0, per_recording=5, wildness=1.0):
    """Sentences of many recordings, each with a voice of its own and a few emotions."""
    random = np.random.default_rng(seed)
    median, spread = np.array([ORDINARY[name] for name in SCORES]).T
    take, place = np.divmod(np.arange(count), per_recording)
    z = random.normal(0, 0.6, (take[-1] + 1, len(SCORES)))[take] + random.normal(0, 0.7, (count, len(SCORES)))
    emotions = slice(len(DIMENSIONS), len(DIMENSIONS) + len(EMOTIONS))
    z[:, emotions] = random.uniform(1, 4, (count, len(EMOTIONS))) * (
        random.random((count, len(EMOTIONS))) < 0.03
    )
    values = (median + wildness * z * spread).clip(0, 6).astype(np.float32)
    start = place * 7.0 + 0.5
    end = start + random.uniform(5.0, 6.6, count).round(2)
    given = pl.DataFrame(
        {
            "recording_id": [f"take-{number:07}" for number in take],
            "sentence_id": [f"sentence-{number}" for number in range(count)],
            "language": "en",
            "text": [f"I left the light on in room {number}, and nobody came." for number in range(count)],
            "speaker": "voice-1",
            "start_s": start,
            "end_s": end,
            "cut_start_s": start - 0.15,
            "cut_end_s": end + 0.15,
            "pause_after_s": start + 7 - end,
            "burst": ["laughs" if number % 11 == 0 else None for number in range(count)],
        }
    ).hstack(pl.DataFrame(values, schema=list(SCORES), orient="row"))
    return with_speakers(sentence_table(given))


def captioned(sentences, gate="delivery", baseline=BASELINE, lexicon=LEXICON, **settings):
    return Captioner(baseline, lexicon, GateSettings(mode=gate), CaptionSettings(**settings)).caption(
        sentences
    )


def explained(sentences, gate="delivery", **settings):
    captioner = Captioner(BASELINE, LEXICON, GateSettings(mode=gate), CaptionSettings(**settings))
    return captioner.explain(sentences, captioner.gate(sentences))


def said(captions):
    """Each sentence's caption as concepts, read back from its words."""
    return [[LEXICON.phrases[phrase] for phrase in phrases] for phrases in captions["phrases"].to_list()]


def stored(captions, index=0):
    return json.loads(captions["clip"].drop_nulls()[index])


def words_of(slot):
    return set(LEXICON.slots[slot][1])


def mentions(text, concept):
    return any(word.casefold() in text.casefold() for word in words_of(f"{concept}:0"))
