"""Reviews that a model cannot read, because they have no letters or are in another language."""

from collections.abc import Collection

import pycld2
import regex

# CLD2 takes short slang for Danish, Quechua or Latin. So only a script of its own, or one of
# the languages that foreign guests do write in, counts as a confident detection.
_LATIN_LANGUAGES = frozenset("id en de nl fr es it pt pl cs sk hu ro hr sv no da fi tr vi tl".split())
_READ_AS = {"ms": "id", "jw": "id", "su": "id"}
_COMMON_WORDS = {
    "id": """kamar kamarnya hotelnya nya yang yg dan tidak gak ga tapi sangat banget bgt bagus bersih
        kotor ramah nyaman enak mantap pelayanan makanan tempat lokasi kurang ini itu ada untuk
        dengan dari saya kami juga sekali bau keren parah bikin murah mahal kasih""",
    "en": "the and very good great room with comfy nice clean friendly stay",
}
_COMMON = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_MIN_PERCENT = 80
_SURE_LATIN_WORDS = 8
# A shorter text in Latin letters must also hold one of these.
_FOREIGN_WORDS = frozenset(
    """das der die und war ist sehr nicht zimmer het een zeer erg niet kamer le les très était est et pas
    chambre muy los las el una habitación il molto è stanza muito não quarto bardzo çok rất""".split()
)

_LETTER = regex.compile(r"\p{L}")
_LATIN_WORD = regex.compile(r"\p{Latin}+")
_REFUSED_BY_CLD2 = regex.compile(r"[\p{Cc}\p{Cs}\p{Cn}]")


def has_letters(text: str | None) -> bool:
    """Whether there is anything to read."""
    return bool(text and _LETTER.search(text))


def foreign_language(text: str, known: Collection[str]) -> str | None:
    """The code of the text's language, when that is plainly none of those known."""
    if not known:
        return None
    try:
        reliable, _, ranked = pycld2.detect(text, isPlainText=True)
    except pycld2.error:
        reliable, _, ranked = pycld2.detect(_REFUSED_BY_CLD2.sub(" ", text), isPlainText=True)
    _, code, percent, _ = ranked[0]
    language: str = _READ_AS.get(code, code.partition("-")[0])
    if not reliable or percent < _MIN_PERCENT or language in known:
        return None
    words = _LATIN_WORD.findall(text.lower())
    if sum(map(len, words)) < len(_LETTER.findall(text)) / 2:
        return language
    familiar = sum(word in _COMMON.get(other, ()) for word in words for other in known)
    is_sure = len(words) >= _SURE_LATIN_WORDS or not _FOREIGN_WORDS.isdisjoint(words)
    is_plain = language in _LATIN_LANGUAGES and is_sure and familiar <= len(words) // 20
    return language if is_plain else None
