"""Runs a record's `check(candidate)`, in a process that holds none of the answer's code."""

import ast
from collections.abc import Callable
from typing import Any

from .answer import describe, execute, namespace, parse_prompt
from .plain import pack, shorten, show, unpack

_TEST = "<test>"


class _Alike:
    """Makes a returned list equal to a tuple of the same items, and the other way round."""

    def __eq__(self: Any, other: object) -> bool:
        return isinstance(other, list | tuple) and list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class _List(_Alike, list[Any]):
    pass


class _Tuple(_Alike, tuple[Any, ...]):
    __hash__ = tuple.__hash__


def run(
    exchange: Callable[[dict[str, Any]], dict[str, Any]], prompt: str, test: str, name: str
) -> dict[str, Any]:
    """Each call of the candidate goes out as a reply, and its result comes back as a request."""
    expected: list[Any] = []

    def candidate(*arguments: Any, **named: Any) -> Any:
        reply = exchange({"arguments": pack(list(arguments)), "named": pack(named)})
        return unpack(reply["value"], _List, _Tuple)

    def expect(value: Any) -> Any:
        expected[:] = [value]
        return value

    tree = ast.parse(test, _TEST)
    noting = {
        node.lineno for node in ast.walk(tree) if isinstance(node, ast.Assert) and _note(node)
    }
    names = namespace("tests")
    execute(parse_prompt(prompt), names, "<prompt>")
    names.update({name: candidate, "__expect": expect})
    execute(ast.fix_missing_locations(tree).body, names, _TEST)
    check = names["check"]
    try:
        check(candidate)
    except Exception as error:
        line, trace = 1, error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == _TEST:
                line = trace.tb_lineno
            trace = trace.tb_next
        stated = shorten(test.split("\n")[line - 1].strip())
        if not isinstance(error, AssertionError):
            return {"failed": f"a value that passes `{stated}`, which raised {describe(error)}"}
        noted = line in noting and expected
        return {"failed": show(expected[0]) if noted else f"a value that passes `{stated}`"}
    return {"passed": True}


def _note(node: ast.Assert) -> bool:
    """Makes `assert candidate(…) == value` keep the value, for the report."""
    match node.test:
        case ast.Compare(left=ast.Call(func=ast.Name(id="candidate")), ops=[ast.Eq()]) as test:
            test.comparators = [ast.Call(ast.Name("__expect", ast.Load()), test.comparators, [])]
            return True
    return False
