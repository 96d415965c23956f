"""What can be said of speech, and which concepts repeat or contradict each other.

A concept is one end of a dimension or a measure (`WARM+`, `pace-`), a vocal effort, or an emotion.
Selection works on matrices with a column per concept.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS

WHISPER, SHOUT = EFFORTS = ("whisper", "shout")
CONCEPTS = (
    *(code + sign for codes in (DIMENSIONS, MEASURES) for sign in "+-" for code in codes),
    *EFFORTS,
    *EMOTIONS,
)
INDEX = {concept: index for index, concept in enumerate(CONCEPTS)}
DIMENSION = {code: index for index, code in enumerate(DIMENSIONS)}
TRAIT_COLUMNS = slice(0, 2 * len(DIMENSIONS))
MEASURE_COLUMNS = slice(TRAIT_COLUMNS.stop, INDEX[WHISPER])
EFFORT_COLUMNS = slice(MEASURE_COLUMNS.stop, MEASURE_COLUMNS.stop + len(EFFORTS))
EMOTION_COLUMNS = slice(EFFORT_COLUMNS.stop, None)

Mask = NDArray[np.bool_]


class Rule(IntEnum):
    """What became of a concept. It starts OPEN when salient, and the first rule that applies settles it."""

    NOT_SALIENT = 0
    OPEN = 1
    WRITTEN = 2
    OVERRIDDEN = 3
    NEVER_INLINE = 4
    NO_PHRASE = 5
    OFF_SCALE = 6
    IDENTITY = 7
    STEADY = 8
    USUAL_FOR_CLIP = 9
    GATE = 10
    CONTRADICTED = 11
    MERGED = 12
    OPPOSED = 13
    NO_ROOM = 14
    MOVES = 15
    PERSONA = 16
    REPEATS_STEADY = 17
    TOO_BRIEF = 18
    MEASURED = 19
    USUAL_FOR_SPEAKER = 20
    INLINE = 21
    STYLE = 22
    OUTWEIGHED = 23
    LABELLED = 24


def mask(names: str | Iterable[str]) -> Mask:
    """The columns of some concepts. A bare code stands for both its ends."""
    columns = np.zeros(len(CONCEPTS), dtype=bool)
    for name in names.split() if isinstance(names, str) else names:
        columns[[INDEX[name]] if name in INDEX else [INDEX[f"{name}+"], INDEX[f"{name}-"]]] = True
    return columns


EMOTION = mask(EMOTIONS)
EFFORT = mask(EFFORTS)
TIMBRE = mask("BRGT ROUG WARM FULL HARM METL ESTH")
RESONANCE = mask(code for code in DIMENSIONS if code.startswith("R_"))
RANGE = mask("RANG")
REGISTER = mask("REGS")
PERSON = mask("AGEV GEND")
IDENTITY = TIMBRE | RESONANCE | RANGE | REGISTER | PERSON
MEASURE = mask(MEASURES)
ESTIMATES = {"pace": "TEMP", "pitch": "REGS", "range": "RANG"}
"""The dimension that estimates what each measure measures."""
ESTIMATED = mask(ESTIMATES.values())
RECORDING = mask("RCQL BKGN EXPL")
MOOD = mask("VALN AROU")
SHIFTS = mask("VFLX DARC ARSH VALS")
DELIVERY = ~(IDENTITY | RECORDING | EMOTION)
NEEDS_A_PASSAGE = SHIFTS | mask("STRU CHNK DFLU COGL FOCS S_MONO S_NARR S_NEWS S_STRY S_TECH")
"""Traits of how speech unfolds, which a few words cannot show."""
ABSENCES = mask("R_NASL- R_HEAD-")
GENRES = mask("S_FORM+ S_MONO+ S_NARR+ S_NEWS+ S_STRY+ S_TECH+")
"""Styles that describe a whole clip, and never one sentence of it."""
RAISED_VOICE = mask(
    "BRGT+ ESTH- FULL- HARM METL+ RANG+ REGS+ ROUG+ R_CHST- R_HEAD+ R_MASK+ R_NASL+ R_THRT+ WARM-"
)
"""How any voice sounds when it is raised."""
LIVELY = mask(
    "AROU+ ATCK+ EMPH+ TENS+ RESP+ VOLT+ RANG+ TEMP+ VFLX+ ARSH+ DARC+ SMTH- CHNK- DFLU+ VULN+ VALN+ "
    "S_RANT+ S_DRAM+ S_CART+ S_PLAY+ pace+ pitch+ range+ loudness+"
)
"""Traits of a read that nobody would call flat or measured."""

# z misleads where a scale has a meaning of its own, so there the value must be on the right side too.
HIGH_NEEDS = {
    **{code: 2.5 for code in DIMENSIONS if code.startswith("S_")},  # below that the style is barely there
    **{CONCEPTS[column][:-1]: 4.5 for column in np.flatnonzero(GENRES)},  # any clean, even voice has some
    **dict.fromkeys(("VFLX", "ARSH", "VALS"), 3.5),  # 3 is no change
    "DARC": 4.5,  # 4 rises and then falls
    "REGS": 3.0,
    "GEND": 4.0,
    "AGEV": 4.0,
}
LOW_NEEDS = {**dict.fromkeys(("VFLX", "ARSH", "VALS", "DARC"), 2.5), "REGS": 1.0, "GEND": 2.0, "AGEV": 2.5}

_GLAD = mask(["Elation", "Contentment", "Pleasure/Ecstasy", "Hope/Optimism", "Triumph", "Amusement"])
_SAD = mask("Sadness Distress Helplessness Disappointment Pain Fear Shame")
_HOSTILE = mask(["Anger", "Disgust", "Bitterness", "Sourness", "Impatience and Irritability"])
_SPITEFUL = mask(["Contempt", "Malevolence/Malice", "Jealousy & Envy"])
"""Unlike the hostile, these can be amused or triumphant."""
_TENDER = mask("Affection Infatuation Awe Relief Thankfulness/Gratitude")
_MUSING = mask("Contemplation Longing")
_UNSURE = mask("Confusion Doubt Fear Helplessness Shame Embarrassment")
_DRUNK, _LUSTFUL = mask(["Intoxication/Altered States"]), mask(["Sexual Lust"])
_LISTLESS = mask(["Fatigue/Exhaustion", "Emotional Numbness", "Contentment"])
ROUSED = mask(["Anger", "Fear", "Distress", "Elation", "Triumph", "Astonishment/Surprise"])
_FORCEFUL = mask("AROU+ ATCK+ EMPH+ S_RANT+")

_UNMOVED = mask("AROU- TENS- VOLT- EMPH- S_DRAM- RANG- S_ASMR+")
_MERRY = mask("S_PLAY+ VALN+ VALS+")

_AT_EASE = mask("TENS- S_ASMR+ S_CASU+ S_CONV+ VOLT-")
_ENERGY = mask("AROU+ ATCK+ DARC+ EMPH+ S_CART+ S_DRAM+ S_RANT+ TENS+ VOLT+")
_STILLNESS = mask("AROU- ATCK- EMPH- S_ASMR+ S_DRAM- S_WHIS+ TENS- VOLT-")

BORNE_OUT_BY = [
    (EMOTION, mask("S_DRAM+ VOLT+ VULN+")),
    (ROUSED | _HOSTILE | _SPITEFUL | _GLAD | mask("Pain Teasing Interest Pride"), _ENERGY),
    (_SAD | _HOSTILE | _SPITEFUL, mask("VALN-")),
    (_SAD, mask("RESP+ TENS+")),
    (_GLAD | _TENDER | mask("Teasing"), _MERRY),
    (_TENDER | _LUSTFUL | mask("Contentment"), mask("S_ASMR+ S_WHIS+ WARM+")),
    (_LISTLESS | _MUSING | _DRUNK | mask("Sadness Disappointment"), mask("AROU- TEMP-")),
]
"""Emotions, and the traits of which any one shows that they are performed and not just read."""

FALSE_IN_HIGH_VOICES = _MERRY | mask("Elation")
"""A voice that is always very high, as in a cartoon, scores as glad whatever it says."""

VETO_Z = 1.0
# Each concept, once it is this strong, vetoes others. The surer sign goes first: measures, then dimensions,
# since loud speech reads as anger even when it is plainly happy. An emotion too faint to be named still
# keeps its opposites from being claimed.
VETOES = [
    ("pace+", 1.0, mask("TEMP- CHNK- AROU- Fatigue/Exhaustion")),
    ("pace-", 1.0, mask("TEMP+")),
    ("pitch+", 1.0, mask("REGS- R_HEAD- R_CHST+ AROU- TENS- Fatigue/Exhaustion")),
    ("pitch-", 1.0, mask("REGS+ R_HEAD+ AROU+")),
    ("range+", 1.0, mask(["RANG-", "EMPH-", "S_DRAM-", "Emotional Numbness"])),
    ("range-", 1.0, mask("RANG+")),
    ("loudness+", 1.0, _UNMOVED | _LISTLESS | mask("ATCK- STNC- S_WHIS+")),
    ("loudness-", 1.0, _FORCEFUL | mask("S_AUTH+ STNC+ R_MASK+")),
    ("VALN+", VETO_Z, _SAD | _HOSTILE | _SPITEFUL | mask("S_RANT+")),
    ("VALN-", VETO_Z, _GLAD | mask("Awe Infatuation Relief Thankfulness/Gratitude Teasing")),
    ("VALN-", 0.25, _MERRY),
    ("VALN-", -0.5, mask("S_PLAY+")),  # any high, lively voice scores as playful, so it must also sound glad
    ("AROU+", VETO_Z, _LISTLESS | _UNMOVED | _MUSING | mask("VULN-")),
    ("AROU-", VETO_Z, mask("Triumph")),
    ("TENS+", VETO_Z, mask("Affection Contentment Relief Pleasure/Ecstasy")),
    ("CLRT+", VETO_Z, _DRUNK),
    *((name, 0.5, _UNMOVED) for name in ("Anger", "Fear", "Elation", "Distress", "Astonishment/Surprise")),
    *((name, 0.5, _MERRY) for name in ("Anger", "Disgust", "Fear", "Sadness")),
    ("Elation", 0.5, mask("S_RANT+ VALN- VALS- TENS+ VOLT+")),
    *(
        (name, 1.5, _AT_EASE | mask("S_CART+"))
        for name in ("Anger", "Disgust", "Distress", "Fear", "Pain", "Sadness")
    ),
    *((name, 1.5, mask("S_RANT+ STNC+ S_AUTH+")) for name in ("Distress", "Fear", "Pain", "Sadness")),
    ("VALN-", 1.5, _AT_EASE),
    ("TENS-", 0.75, mask("STNC- VALN- VULN+")),  # a lullaby scores as timid, somber and fragile
    # A slow, clean performance scores as narration. What belies that is its feeling.
    *((name, 0.5, GENRES) for name in ("VALN-", "VULN+", "S_ASMR+", "TEMP-")),
    *((name, VETO_Z, GENRES) for name in (*EFFORTS, "S_DRAM+", "S_CART+", "S_PLAY+", "TENS+")),
    *(
        (CONCEPTS[column], 0.5, GENRES)
        for column in np.flatnonzero(ROUSED | _SAD | _HOSTILE | _SPITEFUL | _GLAD)
    ),
]

_SAME = [
    *map(mask, (
        "STNC+ S_AUTH+", "S_CASU+ S_CONV+", "range+ S_DRAM+ S_CART+",
        "DFLU+ CHNK- SMTH-", "DFLU- CHNK+ SMTH+", "DFLU+ COGL+", "DFLU- COGL-", "SMTH- VOLT+", "SMTH+ VOLT-",
        "FULL+ R_CHST+", "FULL- R_CHST-", "ROUG- HARM+", "BRGT+ R_MASK+",
        "REGS+ R_HEAD+", "REGS- R_HEAD-", "VALN+ Elation", "VALN- Sadness", "S_RANT+ Anger",
        "S_PLAY+ Teasing", "FOCS+ Concentration", "Bitterness Sourness", "Elation Pleasure/Ecstasy",
        "Pride Triumph", "Shame Embarrassment", "Affection Infatuation", "AROU- Fatigue/Exhaustion",
        "loudness- S_WHIS+", "pitch+ R_HEAD+", "pitch- R_HEAD-", "range- EMPH-",
        "VALN+ VALS+", "VALN- VALS-", "TEMP+ VFLX+", "TEMP- VFLX-",
        "Elation Triumph Hope/Optimism", "VALN+ Amusement Pleasure/Ecstasy", "Amusement Teasing S_PLAY+",
        "Distress Fear", "Distress Pain", "Distress Helplessness", "Sadness Disappointment",
        "Contempt Disgust Sourness", "Contempt Bitterness", "Awe Astonishment/Surprise", "Contentment Relief",
        "Confusion Doubt", "Contentment TENS-", "Interest Concentration", "Contemplation S_MONO+",
    )),
    _LUSTFUL | mask("Infatuation"),
    mask(["Anger", "Impatience and Irritability"]),
    _ENERGY,
    _STILLNESS,
    GENRES,
    SHIFTS,  # one remark on how a sentence ends is enough
]  # fmt: skip
# A whisper has no pitch and little voice, so these only restate it.
_PART_OF_A_WHISPER = mask(
    "S_WHIS+ S_ASMR+ HARM- ROUG+ RESP+ ATCK- EMPH- FULL- RANG- REGS R_CHST- R_HEAD pitch range loudness-"
)
_PART_OF_A_SHOUT = _ENERGY | RAISED_VOICE | mask("CHNK- SMTH- STNC+ S_AUTH+ pitch+ range+ loudness+")
_OPPOSITE = [
    (mask(SHOUT), _STILLNESS | _LISTLESS | mask("whisper loudness- STNC-")),
    (_FORCEFUL, mask("AROU- ATCK- EMPH- TENS- S_ASMR+ S_WHIS+ S_DRAM-")),
    (mask(WHISPER), mask("ATCK+ S_RANT+ HARM+ ROUG- FULL+ R_MASK+ R_CHST+ DARC+")),
    (mask("TENS+ VOLT+ RESP+"), mask("AROU- TENS- VOLT- COGL-")),
    (mask("S_DRAM+ S_CART+ RANG+"), mask("S_DRAM- RANG- EMPH-")),
    (mask("STNC+ S_AUTH+ S_RANT+"), mask("STNC-")),
    (mask("S_FORM+ S_NEWS+"), mask("S_CASU+ S_CONV+ S_PLAY+ S_CART+")),
    (mask("DFLU+ CHNK- SMTH- COGL+ STRU-"), mask("DFLU- CHNK+ SMTH+ COGL- STRU+")),
    (mask("ARSH+ DARC+"), mask("ARSH- DARC-")),
    (mask("ROUG+ HARM-"), mask("ROUG- HARM+")),
    (mask("FULL+ R_CHST+"), mask("FULL- R_CHST-")),
    (mask("WARM+ ESTH+"), mask("WARM- ESTH- METL+")),
    (mask("HARM+"), mask("BRGT- METL+ ESTH-")),
    (mask("ESTH+"), mask("ROUG+")),
    (mask("REGS+ R_HEAD+"), mask("REGS- R_HEAD-")),
    (_GLAD | mask("VALN+ S_PLAY+"), _SAD | mask("VALN-")),
    (_GLAD | _TENDER | _LUSTFUL | mask("VALN+"), _HOSTILE),
    (_TENDER | mask("Contentment Elation Hope/Optimism"), _SPITEFUL),
    (_TENDER | _LUSTFUL, mask("Distress Helplessness Pain")),
    (_MUSING, mask("Anger Elation Triumph Astonishment/Surprise")),
    (_MUSING | _TENDER | mask("Amusement"), mask("S_RANT+")),
    (mask(["Emotional Numbness"]), EMOTION & ~(_DRUNK | mask("Fatigue/Exhaustion Sadness"))),
    (mask("VULN-"), ROUSED | _GLAD | _SAD | _TENDER),
    (mask("S_FORM+ S_NEWS+ S_AUTH+"), _DRUNK | _LUSTFUL | mask("Amusement Teasing")),
    (ROUSED | mask("S_RANT+"), mask("AROU- TENS- Contentment")),
    (ROUSED | _FORCEFUL, _LISTLESS),
    (mask("Pride Triumph STNC+ S_AUTH+ COGL-"), _UNSURE),
    (mask("Pride Triumph"), mask("STNC-")),
    (mask("Relief Malevolence/Malice"), mask("Fear Shame")),
    (mask("Interest Concentration"), mask("FOCS-")),
    (mask("Concentration"), _DRUNK | mask("Confusion")),
]


def _clashes() -> NDArray[np.int8]:
    table = np.zeros((len(CONCEPTS), len(CONCEPTS)), dtype=np.int8)
    same = [
        *((group, group) for group in _SAME),
        (mask(WHISPER), _PART_OF_A_WHISPER),
        (mask(SHOUT), _PART_OF_A_SHOUT),
    ]
    for pairs, rule in ((same, Rule.MERGED), (_OPPOSITE, Rule.OPPOSED)):
        for one, other in pairs:
            table[np.ix_(one, other)] = table[np.ix_(other, one)] = rule
    np.fill_diagonal(table, 0)
    return table


CLASH = _clashes()
"""MERGED or OPPOSED for two concepts that never stand in one caption, else 0."""
SAME = (CLASH == Rule.MERGED).astype(np.float32)
"""Multiplying a mask by it finds the concepts that repeat those of the mask."""
OPPOSED = (CLASH == Rule.OPPOSED).astype(np.float32)

_MOODS = mask("VALN VALS VULN+ S_PLAY+ S_RANT+")


@cache
def overruled_by(*labels: str) -> Mask:
    """What may not stand beside these concepts: the scorer's idea of the feeling, repeats and opposites."""
    overruled = EMOTION | _MOODS | mask("" if labels else "TENS+ VOLT+")
    for label in filter(INDEX.__contains__, labels):
        overruled |= CLASH[INDEX[label]] > 0
        overruled[INDEX[label]] = True
        for concept, least, vetoes in VETOES:
            overruled |= vetoes & (concept == label)
            overruled[INDEX[concept]] |= least > 0 and vetoes[INDEX[label]]
    return overruled
