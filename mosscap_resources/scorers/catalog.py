"""The names and ranges of the 99 scores."""

import re
from functools import lru_cache

DIMENSIONS = (
    "AGEV", "AROU", "ARSH", "ATCK", "BKGN", "BRGT", "CHNK", "CLRT", "COGL", "DARC", "DFLU", "EMPH",
    "ESTH", "EXPL", "FOCS", "FULL", "GEND", "HARM", "METL", "RANG", "RCQL", "REGS", "RESP", "ROUG",
    "R_CHST", "R_HEAD", "R_MASK", "R_MIXD", "R_NASL", "R_ORAL", "R_THRT", "SMTH", "STNC", "STRU",
    "S_ASMR", "S_AUTH", "S_CART", "S_CASU", "S_CONV", "S_DRAM", "S_FORM", "S_MONO", "S_NARR", "S_NEWS",
    "S_PLAY", "S_RANT", "S_STRY", "S_TECH", "S_WHIS", "TEMP", "TENS", "VALN", "VALS", "VFLX", "VOLT",
    "VULN", "WARM",
)  # fmt: skip

EMOTIONS = (
    "Affection", "Amusement", "Anger", "Astonishment/Surprise", "Awe", "Bitterness", "Concentration",
    "Confusion", "Contemplation", "Contempt", "Contentment", "Disappointment", "Disgust", "Distress",
    "Doubt", "Elation", "Embarrassment", "Emotional Numbness", "Fatigue/Exhaustion", "Fear",
    "Helplessness", "Hope/Optimism", "Impatience and Irritability", "Infatuation", "Interest",
    "Intoxication/Altered States", "Jealousy & Envy", "Longing", "Malevolence/Malice", "Pain",
    "Pleasure/Ecstasy", "Pride", "Relief", "Sadness", "Sexual Lust", "Shame", "Sourness", "Teasing",
    "Thankfulness/Gratitude", "Triumph",
)  # fmt: skip
LONGER_NAMES = {
    "Hope/Optimism": "Hope Enthusiasm Optimism",
    "Intoxication/Altered States": "Intoxication Altered States of Consciousness",
}
"""The two emotions whose weight files LAION names differently."""

SCORES = (*DIMENSIONS, *EMOTIONS, "genuineness", "blend")
SPEAKER_SCORES = ("p_male", "p_child", "age_years")
"""The calibrated probabilities of a man's and of a child's voice, and an adult's estimated age."""
COLUMN = {name: index for index, name in enumerate(SCORES)}

# Emotion heads are unclamped: about 0-4, with dips below zero. Their range only catches a broken model.
RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(DIMENSIONS, (0.0, 6.0)),
    **dict.fromkeys(EMOTIONS, (-2.0, 8.0)),
    "BKGN": (0.0, 4.0),
    "EXPL": (0.0, 2.0),
    "genuineness": (0.0, 6.0),
    "blend": (0.0, 10.0),
}
SCORE_LABELS = {
    "AGEV": "voice age", "AROU": "arousal", "ARSH": "change in arousal", "ATCK": "attack",
    "BKGN": "quiet background", "BRGT": "brightness", "CHNK": "unbroken phrasing", "CLRT": "clarity",
    "COGL": "mental effort", "DARC": "change in loudness", "DFLU": "disfluency", "EMPH": "emphasis",
    "ESTH": "pleasantness", "EXPL": "explicit content", "FOCS": "focus", "FULL": "fullness",
    "GEND": "masculinity", "HARM": "harmonicity", "METL": "metallic tone", "RANG": "pitch range",
    "RCQL": "recording quality", "REGS": "register", "RESP": "audible breathing", "ROUG": "roughness",
    "R_CHST": "chest resonance", "R_HEAD": "head resonance", "R_MASK": "mask resonance",
    "R_MIXD": "mixed resonance", "R_NASL": "nasal resonance", "R_ORAL": "oral resonance",
    "R_THRT": "throat resonance", "SMTH": "smoothness", "STNC": "dominance", "STRU": "structure",
    "S_ASMR": "ASMR style", "S_AUTH": "authoritative style", "S_CART": "cartoon style",
    "S_CASU": "casual style", "S_CONV": "conversational style", "S_DRAM": "dramatic style",
    "S_FORM": "formal style", "S_MONO": "monologue style", "S_NARR": "narrator style",
    "S_NEWS": "newsreader style", "S_PLAY": "playful style", "S_RANT": "ranting style",
    "S_STRY": "storytelling style", "S_TECH": "teacher style", "S_WHIS": "whispering", "TEMP": "tempo",
    "TENS": "tension", "VALN": "valence", "VALS": "change in valence", "VFLX": "change in tempo",
    "VOLT": "volatility", "VULN": "vulnerability", "WARM": "warmth",
    "blend": "speech blended with bursts", "p_male": "chance of a man's voice",
    "p_child": "chance of a child's voice", "age_years": "estimated age", "snr_db": "dB above the background",
}  # fmt: skip


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


_NAMES = {_letters(spelling): name for name in SCORES for spelling in (name, LONGER_NAMES.get(name, name))}


@lru_cache(maxsize=1024)
def score_named(name: str) -> str | None:
    """The catalogue's spelling, whatever the case and separators; None if it is no score."""
    return _NAMES.get(_letters(name))


def score_label(score: str) -> str:
    """With the code too, which SQL and the lexicon use."""
    return f"{SCORE_LABELS[score]} ({score})" if score in SCORE_LABELS else score
