"""GBNF grammars, which hold the embedded model to text that the caller supplies."""

import re
from collections.abc import Iterable


def literal(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", text) + '"'


def one_line_of(choices: Iterable[str]) -> str:
    """A space, one choice and a newline. The newline lets the model tell 1 from 12."""
    return f'root ::= " " ({" | ".join(map(literal, choices))}) "\\n"'
