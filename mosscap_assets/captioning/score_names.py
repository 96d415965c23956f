"""What each score's code stands for."""

NAMES = {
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


def score_label(score: str) -> str:
    """With the code too, which SQL and the lexicon use."""
    return f"{NAMES[score]} ({score})" if score in NAMES else score
