"""Finds the JSON object in a reply and holds it to its schema."""

import json
import re
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from sharding.value import Record

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

# Models often put a raw line break inside a string.
_DECODER = json.JSONDecoder(strict=False)
_MOST_CANDIDATES = 50


class Misfit(Exception):
    """The message says what is wrong, in words that the model is shown."""


class CutOff(Misfit):
    """The object never closes."""


@lru_cache(maxsize=1024)
def _validator(schema: str) -> "Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator(json.loads(schema))


def read_object(text: str, schema: Record) -> Record:
    """The first object that fits, whatever fences or prose surround it."""
    validator = _validator(json.dumps(schema))
    problem = None
    end = 0
    for brace in islice(re.finditer(r"\{", text), _MOST_CANDIDATES):
        if brace.start() < end:
            continue
        try:
            found, end = _DECODER.raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        error = next(validator.iter_errors(found), None)
        if error is None:
            return dict(found)
        problem = problem or f"{error.json_path}: {error.message}"[:300]
    if problem is None and text.lstrip().startswith("{"):
        raise CutOff("the JSON object is incomplete")
    raise Misfit(problem or "the reply holds no JSON object")
