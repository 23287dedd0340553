"""Searching stored text for what a person typed."""

from typing import Any

from sqlalchemy import ColumnElement, func, or_


def contains(column: ColumnElement[Any], text: str) -> ColumnElement[bool]:
    """Whether the column holds `text`, ignoring case.

    LIKE would read % and _ as patterns and stop at a NUL. SQLite folds only ASCII letters, so
    other letters are tried as typed, in lower case, capitalised and in upper case.
    """
    text = text.encode(errors="replace").decode()
    forms = [text] if text.isascii() else [text, text.lower(), text.title(), text.upper()]
    return or_(*(func.instr(func.lower(column), func.lower(form)) > 0 for form in forms))
