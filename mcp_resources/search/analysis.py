"""Split text into passages and terms. It is done in Python, so that both databases agree."""

import re
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Generic, TypeVar

import Stemmer

V = TypeVar("V")

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: a word can be anywhere in a run of these.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\U00020000-\U000323af"
)
# To \w, the vowel signs of Indic scripts are not letters.
_WORDS = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
# Accents, Hebrew and Arabic vowel points, and the soft hyphen.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u00ad]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# For UTF-8: ASCII's capitals become small letters, and its punctuation spaces.
_BARE = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256)).lower()

PASSAGE_LENGTH = 4000

# From best to worst: the end of a paragraph, a line, a sentence or a word, and any punctuation.
_BREAKS = (r"\n\n", r"\n", r"(?:\. |\u3002)", r"\s", r"\W")
# The rest of the text if it fits, or else up to the best break in the second half of what fits.
_PASSAGE = re.compile(
    "|".join(
        (
            rf".{{1,{PASSAGE_LENGTH}}}+\Z",
            *(rf".{{{PASSAGE_LENGTH // 2},{PASSAGE_LENGTH - 2}}}{end}" for end in _BREAKS),
            rf".{{{PASSAGE_LENGTH}}}",
        )
    ),
    re.DOTALL,
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


class Memo(dict[str, V], Generic[V]):
    """A function's results for short words. Unlike ``lru_cache``, it keeps no long key."""

    def __init__(self, function: Callable[[str], V]) -> None:
        self._function = function

    def __missing__(self, word: str) -> V:
        value = self._function(word)
        if len(word) <= 32:
            if len(self) >= 100_000:
                self.clear()
            self[word] = value
        return value


def passages(text: str) -> Iterator[tuple[int, str]]:
    """Each passage with its offset in the text. Joined in order, the passages are the text."""
    return ((match.start(), match[0]) for match in _PASSAGE.finditer(text))


def words(text: str) -> list[str]:
    """Split a text for ``of_word``. ASCII is lower-cased first, so that its memo stays small."""
    return text.encode(errors="replace").translate(_BARE).decode().split()


def of_text(text: str) -> list[str]:
    """A text's terms, in order: stems without case or accents."""
    return list(chain.from_iterable(map(of_word, words(text))))


def of_query(query: str) -> list[str]:
    """The distinct terms that a query asks for. Words like "the" count only if it has no others."""
    terms = dict.fromkeys(_split(query, characters=False))
    return [term for term in terms if term not in STOP_WORDS] or list(terms)


def stem(word: str) -> str:
    """The one term of a run of small letters and digits."""
    with _stemming:
        return str(_stemmer.stemWord(word))


def _split(text: str, characters: bool = True) -> Iterator[str]:
    for run, word in _WORDS.findall(_fold(text)):
        if word:
            yield sys.intern(stem(word))
        else:
            # With no spaces to go by, a word is found by its overlapping pairs of characters.
            yield from (run[start : start + 2] for start in range(len(run) - 1))
            if characters or len(run) == 1:
                yield from run


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare.translate(_PLAIN))


of_word = Memo(lambda word: tuple(_split(word))).__getitem__
"""The terms of a text that has no spaces."""

STOP_WORDS = frozenset(
    of_text(
        "a about an and are as at be but by can do does for from has have how i if in is it me my "
        "not of on or our s that the their there this to was we what when where which who why "
        "will with you your"
    )
)
