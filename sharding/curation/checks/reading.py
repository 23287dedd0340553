"""A text as the checks see it: its words, quantities, names, quoted values and clauses."""

import re
from bisect import bisect_right
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from sharding.curation.checks.english import FUNCTION_WORDS
from sharding.numbers import implied_numbers, quantities
from sharding.value import Span

_HAN = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]|[^\W\d_{_HAN}]+|[%$€£]")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[a-z]\.[a-z])(?<!\b[MD]r)(?<!\b[M]s)(?<!\bMrs)(?<!\bSt)(?<!\bvs)"
    r"[.?!][\"'”’)]{0,2}\s+|[。？！]|\n\s*"
)
_CLAUSE_END = re.compile(r"[,;:]\s+|[，；]|\s(?=(?:and|but|if|while|with|which|then)\s)")
_QUOTED = re.compile(
    r"""(?<![\w'"])(?:'([^'\n]{1,60})'|"([^"\n]{1,60})"|[“‘`]([^”’`\n]{1,60})[”’`])(?!\w)"""
)
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|ly|e|y|(?<!s)s)$")
_SIGNS = {"%": "percent", "$": "dollar", "€": "euro", "£": "pound"}


class Token(NamedTuple):
    text: str
    span: Span
    key: str
    """The same for forms of a word, and for ways to write a number."""
    value: Fraction | None = None

    @property
    def word(self) -> str:
        return self.text.casefold()

    @property
    def content(self) -> bool:
        return self.value is not None or self.word not in FUNCTION_WORDS


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    bare = _ENDING.sub("", _SIGNS.get(word, word).casefold())
    return re.sub(r"(\w)\1$", r"\1", bare)[:6]


class Reading:
    def __init__(self, text: str) -> None:
        self.text = text
        self.numbers = [
            Token(text[slice(*span)], span, f"#{value}", value) for value, span in quantities(text)
        ]
        inside = {at for number in self.numbers for at in range(*number.span)}
        words = [
            Token(match[0], match.span(), stem(match[0]))
            for match in _WORD.finditer(text)
            if match.start() not in inside
        ]
        self.tokens = sorted(words + self.numbers, key=lambda token: token.span)
        self.content = [token for token in self.tokens if token.content]
        self.keys = {token.key for token in self.content}
        self.words = [token.word for token in self.tokens]

    def __getitem__(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    @cached_property
    def implied(self) -> set[Fraction]:
        return implied_numbers(self.text)

    @cached_property
    def sentences(self) -> list[list[Token]]:
        return self._cut([match.end() for match in _SENTENCE_END.finditer(self.text)])

    @cached_property
    def clauses(self) -> list[list[Token]]:
        ends = [m.end() for end in (_SENTENCE_END, _CLAUSE_END) for m in end.finditer(self.text)]
        return self._cut(sorted(ends))

    @cached_property
    def names(self) -> list[Token]:
        """Words with a capital that the start of a sentence does not explain."""
        return [
            token
            for sentence in self.sentences
            for before, token in pairwise(sentence)
            if token.text[0].isupper()
            and token.value is None
            and token.content
            and ":" not in self[before.span[1], token.span[0]]
        ]

    @cached_property
    def quoted(self) -> list[Span]:
        return [match.span(match.lastindex or 0) for match in _QUOTED.finditer(self.text)]

    def _cut(self, ends: list[int]) -> list[list[Token]]:
        parts: dict[int, list[Token]] = {}
        for token in self.tokens:
            parts.setdefault(bisect_right(ends, token.span[0]), []).append(token)
        return list(parts.values())


@lru_cache(maxsize=256)
def read(text: str) -> Reading:
    """Cached, since a keystroke changes one shard and leaves the other texts as they were."""
    return Reading(text)


def extent(tokens: list[Token]) -> Span:
    return tokens[0].span[0], tokens[-1].span[1]
