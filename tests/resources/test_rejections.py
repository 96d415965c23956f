import re
from pathlib import Path

from mosscap_assets.captioning.phrases.explain import rejection
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.rejections import RejectionReason

MANUAL = Path(__file__).parents[2] / "docs" / "rejections.md"


def test_the_manual_lists_every_reason():
    listed = set(re.findall(r"`(\w+)`", MANUAL.read_text("utf-8")))
    assert set(RejectionReason) - listed == set()


def test_a_description_shows_the_value_of_the_setting_that_it_names():
    settings = CaptionSettings(min_clip_s=2.5)
    rules = {reason: rejection(reason, settings).rule for reason in RejectionReason}
    assert rules["too_short"] == "too_short: its clip would be shorter than captions.min_clip_s = 2.5"
    assert all(re.fullmatch(rf"{reason}: [^{{}}]+", rule) for reason, rule in rules.items())
