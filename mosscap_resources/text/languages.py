"""One code for each language, however it was written."""

import re
import unicodedata
from functools import lru_cache

from mosscap_resources.errors import MosscapError

# Every language that one of the recognisers knows: the code, the trainer's name, then other names.
_TABLE = """
af Afrikaans; am Amharic, አማርኛ; ar Arabic, العربية; as Assamese; az Azerbaijani; ba Bashkir
be Belarusian, беларуская; bg Bulgarian, български; bn Bengali, Bangla, বাংলা; bo Tibetan; br Breton
bs Bosnian, bosanski; ca Catalan, català, Valencian; cs Czech, čeština; cy Welsh, Cymraeg
da Danish, dansk; de German, Deutsch, allemand, alemán; el Greek, Ελληνικά
en English, Englisch, anglais, inglés; es Spanish, español, Castilian, castellano, Spanisch
et Estonian, eesti; eu Basque, euskara; fa Persian (Farsi), Persian, Farsi, فارسی; fi Finnish, suomi
fo Faroese; fr French, français, Französisch; gl Galician, galego; gu Gujarati; ha Hausa; haw Hawaiian
he Hebrew, עברית; hi Hindi, हिन्दी; hr Croatian, hrvatski; ht Haitian Creole, Haitian; hu Hungarian, magyar
hy Armenian; id Indonesian, Bahasa Indonesia; is Icelandic, íslenska; it Italian, italiano, Italienisch
ja Japanese, 日本語; jv Javanese; ka Georgian; kk Kazakh; km Khmer; kn Kannada; ko Korean, 한국어; la Latin
lb Luxembourgish; ln Lingala; lo Lao; lt Lithuanian, lietuvių; lv Latvian, latviešu; mg Malagasy; mi Maori
mk Macedonian, македонски; ml Malayalam; mn Mongolian; mr Marathi; ms Malay, Bahasa Melayu
mt Maltese, Malti; my Burmese; ne Nepali; nl Dutch, Nederlands, Flemish; nn Nynorsk
no Norwegian, norsk, bokmål; oc Occitan; pa Punjabi, Panjabi; pl Polish, polski; ps Pashto
pt Portuguese, português; ro Romanian, română; ru Russian, русский; sa Sanskrit; sd Sindhi; si Sinhala
sk Slovak, slovenčina; sl Slovenian, Slovene, slovenščina; sn Shona; so Somali; sq Albanian, shqip
sr Serbian, srpski, српски; su Sundanese; sv Swedish, svenska; sw Swahili, Kiswahili; ta Tamil, தமிழ்
te Telugu; tg Tajik; th Thai, ไทย; tk Turkmen; tl Tagalog, Filipino; tr Turkish, Türkçe; tt Tatar
uk Ukrainian, українська; ur Urdu, اردو; uz Uzbek; vi Vietnamese, Tiếng Việt; yi Yiddish; yo Yoruba
yue Cantonese, 粵語, 粤语, 廣東話; zh Chinese, Mandarin, Mandarin Chinese, 中文, 汉语, 普通话
"""

# Codes that the standard keeps apart, or spells otherwise, but that name a language above.
_SAME_CODE = {"nb": "no", "fil": "tl", "cmn": "zh", "arb": "ar", "pes": "fa", "zsm": "ms", "swh": "sw"}
_SAME_CODE |= {"jp": "ja", "kr": "ko"}  # As the lists of GPT-SoVITS and Bert-VITS2 have them.
_CANTONESE_TAGS = {"zh-hk", "zh-yue"}

# Bare codes that are rarely anything else as a folder's name. Left out: it, no, hi, id, my, tr (train),
# tt (test), cs, ml, pt, da, ar and the like. Those count with a region (it-IT) or by name (Italian).
_FOLDER_CODES = {"en", "de", "fr", "es", "zh", "ja", "ko", "ru", "nl", "yue", "eng", "deu"}
# Names that more often stand for an accent, a genre or a step of work.
_DOUBTFUL_FOLDER_NAMES = {"latin", "welsh", "hawaiian", "haitian", "maori", "georgian", "polish"}
# Locales whose region is not where the language is most at home.
_OTHER_LOCALES = {
    *("en-gb", "en-uk", "en-au", "en-ca", "en-in", "en-ie", "en-nz", "en-za", "de-at", "de-ch", "fr-ca"),
    *("fr-be", "fr-ch", "es-mx", "es-us", "es-ar", "pt-pt", "nl-be", "zh-tw", "zh-hk", "ar-sa"),
}


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", " ".join(text.split()).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


_NAMES = {
    code: names.split(", ")
    for code, names in (row.split(" ", 1) for row in re.split(r"; |\n", _TABLE.strip()))
}
LANGUAGES = frozenset(_NAMES)
_CODE_BY_NAME = {_folded(name): code for code, names in _NAMES.items() for name in names}


@lru_cache(maxsize=1024)
def normalize_language(text: str) -> str:
    """`de` for de, DE, de-DE, de_AT, deu, ger, German, German (Austria) and Deutsch."""
    folded = _folded(text)
    code = (
        (folded if folded in _NAMES else None)
        or _CODE_BY_NAME.get(folded)
        or _from_tag(folded)
        or _CODE_BY_NAME.get(re.sub(r"^chinese \((.*)\)$", r"\1", folded))
        or _CODE_BY_NAME.get(re.sub(r" \(.*\)$", "", folded))
    )
    if code is None:
        raise MosscapError(
            f"{text!r} is not a language that mosscap can transcribe. "
            "Give a code such as de or de-DE, or a name such as German."
        )
    return code


def language_name(code: str) -> str:
    """The name that the MOSS-TTS trainer expects."""
    return _NAMES[normalize_language(code)][0]


def folder_language(name: str) -> str | None:
    """The language that a folder's name states beyond doubt. A wrong one is worse than detection."""
    folded = _folded(name)
    if folded in _CODE_BY_NAME:
        return None if folded in _DOUBTFUL_FOLDER_NAMES else _CODE_BY_NAME[folded]
    if folded in _FOLDER_CODES:
        return normalize_language(folded)
    locale = re.fullmatch(r"([a-z]{2})[-_]([a-z]{2})", folded)
    if locale is None or locale[1] not in _NAMES:
        return None
    language, region = locale.groups()
    # de-en is a translation pair and my_tv no locale, so the region must be where the language is at home.
    from langcodes import Language

    at_home = Language.get(language).maximize().territory == region.upper()
    return normalize_language(folded) if at_home or f"{language}-{region}" in _OTHER_LOCALES else None


def _from_tag(folded: str) -> str | None:
    tag = folded.replace("_", "-")
    if tag in _CANTONESE_TAGS:
        return "yue"
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", tag):
        return None
    from langcodes import Language

    code = Language.get(tag.partition("-")[0]).language or ""
    code = _SAME_CODE.get(code, code)
    return code if code in _NAMES else None
