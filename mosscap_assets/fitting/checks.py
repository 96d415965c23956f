"""What a correlation or an AUC does not show: how often the heads speak up, and wrongly."""

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.speaker import P_FEMALE, P_MALE
from mosscap_assets.fitting.cuts import Cut
from mosscap_assets.fitting.extract import Table
from mosscap_assets.fitting.ridge import Floats
from mosscap_assets.fitting.targets import emotion_present
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.heads import EMOTION_SPREAD, WHISPER, Head

LIKELY_EMOTION = 1.5 * EMOTION_SPREAD
GENDER_STATED = "Gender stated"
GENDER_RIGHT = "Gender right where stated"
PLAIN_WITH_EMOTION = "Unlabelled sentences with a likely emotion"
LOUD_AS_ANGER = "Sentences of loud clips without anger, read as angry"
VOICED_AS_WHISPER = "Voiced sentences read as a whisper"


def checks_of(table: Table, heads: list[Head], scores: Floats, p_male: Floats) -> dict[str, tuple[int, int]]:
    """(cases, out of) for each check that these heads and targets allow, on cuts as they were recorded."""
    recorded = ~table.having(Cut.DISTURBED)
    sentences = recorded & table.having(Cut.SENTENCE)
    checks: dict[str, NDArray[np.bool_]] = {}

    is_male = table.per_row(lambda example: example.is_male)
    labelled = sentences & np.isfinite(is_male) & np.isfinite(p_male)
    stated = (p_male <= P_FEMALE) | (p_male >= P_MALE)
    checks[GENDER_STATED] = stated[labelled]
    checks[GENDER_RIGHT] = ((p_male > 0.5) == is_male)[labelled & stated]

    likely = {h.name: scores[:, COLUMN[h.name]] > LIKELY_EMOTION for h in heads if h.kind == "emotion"}
    if likely:
        plain = table.per_row(lambda example: example.is_ordinary and not example.scores, bool)
        checks[PLAIN_WITH_EMOTION] = np.any(list(likely.values()), axis=0)[sentences & plain]
    if "Anger" in likely:
        loud = table.per_row(
            lambda e: e.scores.get("AROU", 0) >= 4 and emotion_present(e, "Anger") == 0, bool
        )
        checks[LOUD_AS_ANGER] = likely["Anger"][sentences & loud]
    for name, fired in likely.items():
        meant = table.per_row(lambda example: example.emotion, object) == name
        checks[f"Acted {name} found"] = fired[sentences & meant]
    if any(head.name == WHISPER for head in heads) and np.isfinite(scores[:, COLUMN["S_WHIS"]]).all():
        checks[VOICED_AS_WHISPER] = scores[sentences, COLUMN["S_WHIS"]] >= 5
    return {name: (int(cases.sum()), len(cases)) for name, cases in checks.items() if len(cases)}
