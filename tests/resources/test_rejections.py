import re

from mosscap_assets.captioning.phrases.explain import rejection
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.rejections import RejectionReason


def test_a_description_shows_the_value_of_the_setting_that_it_names():
    settings = CaptionSettings(min_clip_s=2.5)
    rules = {reason: rejection(reason, settings).rule for reason in RejectionReason}
    assert rules["too_short"] == "too_short: its clip would be shorter than captions.min_clip_s = 2.5"
    assert all(re.fullmatch(rf"{reason}: [^{{}}]+", rule) for reason, rule in rules.items())
