"""Plain data as JSON. Nothing else crosses between processes, so no object brings its own `==`."""

import numbers
import reprlib
from collections.abc import Callable
from typing import Any

_shortener = reprlib.Repr()
_shortener.maxlist = _shortener.maxtuple = _shortener.maxset = _shortener.maxdict = 30
_shortener.maxstring = _shortener.maxlong = _shortener.maxother = 300


def pack(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > 2000:
        # Python refuses to read or write very long decimal numbers.
        return {"int": hex(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [pack(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [pack(item) for item in value]}
    if isinstance(value, set | frozenset):
        return {"set": [pack(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[pack(key), pack(item)] for key, item in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, numbers.Number):
        return float(value)  # type: ignore[arg-type]
    raise TypeError(f"a value of type {type(value).__name__} is not plain data")


def unpack(data: Any, lists: Callable[..., Any] = list, tuples: Callable[..., Any] = tuple) -> Any:
    def each(items: Any) -> list[Any]:
        return [unpack(i, lists, tuples) if isinstance(i, (list, dict)) else i for i in items]

    match data:
        case list():
            return lists(each(data))
        case {"tuple": list(items)}:
            return tuples(each(items))
        case {"set": list(items)}:
            return set(each(items))
        case {"dict": list(pairs)}:
            return dict(map(each, pairs))
        case {"int": str(digits)}:
            return int(digits, 16)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case dict():
            raise ValueError("not plain data")
    return data


def show(value: Any) -> str:
    try:
        return shorten(_shortener.repr(value))
    except ValueError:
        return "a very long number"


def shorten(text: str) -> str:
    return text if len(text) <= 400 else text[:399] + "…"
