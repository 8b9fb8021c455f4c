"""Turn text into terms, and terms into the integer codes that the index holds."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import Stemmer
from django.conf import settings

from mcp_resources.core import conf
from mcp_resources.search.engine import stop_words

# Raise this when a text's terms or passages change. The index is then rebuilt in the background.
VERSION = 1
# Enough that a million terms have about one chance in ten of any two sharing a code.
CODE_BITS = 42

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: a word can be anywhere in a run of these.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\U00020000-\U000323af"
)
# To \w, the vowel signs of Indic scripts are not letters.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
# A single letter keeps its signs, since C, C++ and C# have nothing else to tell them apart.
_WORD = re.compile(rf"[a-z](?:\+\+?|#)(?!{_LETTER})|{_LETTER}+")
_TOKEN = re.compile(
    rf"([{_UNSPACED}]+)|((?:(?<![\w.-])(?:--|__|[.#@$]))?{_LETTER}++"
    rf"(?:(?:::|__|[-_./:@&+]){_LETTER}++)*+(?:(?:\+\+?|__|[#%])(?!{_LETTER}))?)"
)
_QUALIFIER = re.compile("[./:@]")
# Hebrew and Arabic vowel points, the dot that İ leaves, the soft hyphen and joiners.
_IGNORED = re.compile("[\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0307\u00ad\u200c\u200d]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Snowball knows these by another code.
_STEMMED_AS = {"nb": "no", "nn": "no"}


class Token(NamedTuple):
    """A ``word``, a whole ``identifier``, or a ``pair`` or ``character`` of unspaced text."""

    text: str
    kind: str


class _Memo(dict[str, tuple[int, ...]]):
    """A function's results for short words. Unlike ``lru_cache``, it keeps no long key."""

    def __init__(self, function: Callable[[str], tuple[int, ...]]) -> None:
        self._function = function

    def __missing__(self, word: str) -> tuple[int, ...]:
        value = self._function(word)
        if len(word) <= 32:
            if len(self) >= 60_000:
                self.clear()
            self[word] = value
        return value


class Analyzer:
    """The terms of texts in these languages. A word has a term for each way to stem it."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self.name = " ".join([str(VERSION), *languages])
        self._stemmers = [each for each in map(_stemmer, languages) if each]
        self._stemming = threading.Lock()
        listed = (stop_words.BY_LANGUAGE.get(_STEMMED_AS.get(each, each), "") for each in languages)
        self.stop_words = frozenset(_normalise(" ".join(listed)).split())
        self.of_chunk = _Memo(
            lambda chunk: tuple(chain.from_iterable(map(self.of_token, tokens(chunk))))
        ).__getitem__
        """The codes of a text that has no spaces."""

    def codes(self, text: str) -> Iterator[int]:
        """The codes of a text's terms, in order."""
        # Most of indexing's time goes here, and for a word that was met before it is all in C.
        return chain.from_iterable(map(self.of_chunk, text.lower().split()))

    def of_token(self, token: Token) -> list[int]:
        """A token's codes. Two tokens match if they share one."""
        terms = self._stems(token.text) if token.kind == "word" else [fold(token.text)]
        return [code(term) for term in terms]

    def name_codes(self, name: str) -> tuple[int, int]:
        """One code for a title as it is written, and one for its words in any form and order."""
        words = [token.text for token in tokens(name) if token.kind != "identifier"]
        telling = [word for word in words if word not in self.stop_words] or words
        written = " ".join(fold(_normalise(name)).split())
        stems = sorted({self._stems(word)[0] for word in telling})
        return code(f"title {written}"), code(f"words {' '.join(stems) or written}")

    def _stems(self, word: str) -> list[str]:
        # A stemmer needs the accents, but people also type without them.
        forms = [word] if word.isascii() else [fold(word), word]
        with self._stemming:
            stems = [each.stemWord(form) for each in self._stemmers for form in forms]
        return list(dict.fromkeys(map(fold, stems or forms)))


def languages() -> tuple[str, ...]:
    """The ISO 639-1 codes of the languages that the site's texts are in."""
    chosen = conf.current().SEARCH_LANGUAGES or [settings.LANGUAGE_CODE]
    return tuple(sorted({re.split("[-_]", each)[0].lower() for each in chosen}))


def current() -> Analyzer:
    """The analyzer for the site's settings."""
    return _analyzer(languages())


def covering(names: Iterable[str]) -> Analyzer:
    """An analyzer whose queries also match what the analyzers of these names have indexed."""
    earlier = (language for name in names for language in name.split()[1:])
    return _analyzer(tuple(dict.fromkeys([*languages(), *sorted(earlier)])))


def tokens(text: str) -> Iterator[Token]:
    """A text's tokens, in order, in small letters. An identifier follows its words."""
    if text.isascii() and text.isalnum():
        yield Token(text.lower(), "word")
        return
    for run, written in _TOKEN.findall(_normalise(text)):
        # With no spaces to go by, a word is found by its overlapping pairs of characters.
        for start, character in enumerate(run):
            yield Token(character, "character" if len(run) > 1 else "pair")
            if start + 1 < len(run):
                yield Token(run[start : start + 2], "pair")
        words = _WORD.findall(written)
        yield from (Token(word, "word") for word in words)
        if written and words != [written]:
            # In "self.get_user", "get_user" is a name too.
            names = dict.fromkeys([written, *_QUALIFIER.split(written)])
            yield from (Token(name, "identifier") for name in names if name and name not in words)


def code(term: str) -> int:
    """The number that stands for a term."""
    digest = blake2b(term.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - CODE_BITS)


def label_code(label: str) -> int:
    """The number that stands for a label. No term has a space, so none is mistaken for it."""
    return code(f"label {label}")


def fold(word: str) -> str:
    """A word without its accents."""
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare.translate(_PLAIN))


def _normalise(text: str) -> str:
    if text.isascii():
        return text.lower()
    small = unicodedata.normalize("NFKD", text).casefold().replace("\u0131", "i")
    return unicodedata.normalize("NFC", _IGNORED.sub("", small))


def _stemmer(language: str) -> "Stemmer.Stemmer | None":
    try:
        return Stemmer.Stemmer(_STEMMED_AS.get(language, language), 0)
    except KeyError:
        return None  # Its words are matched whole.


_analyzer = cache(Analyzer)
