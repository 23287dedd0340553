"""Finds the function that an answer means, whatever it is called, and what it needs to run."""

import ast
import re
from typing import NamedTuple

_DRIVER = re.compile(r"main$|(run_)?(tests?|examples?|demo)(_|\d*$)")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Function(NamedTuple):
    name: str
    node: ast.FunctionDef | ast.Lambda
    owner: str = ""
    """The class that it is a method of."""

    @property
    def mention(self) -> str:
        """How other code refers to it. `seen.add` says nothing of a function called `add`."""
        return f".{self.name}" if self.owner else self.name

    @property
    def takes_self(self) -> bool:
        return [a.arg for a in self.node.args.args[:1]] in (["self"], ["cls"])

    def accepts(self, count: int) -> bool:
        stated = self.node.args
        most = len(stated.posonlyargs) + len(stated.args) - self.takes_self
        return most - len(stated.defaults) <= count and (count <= most or bool(stated.vararg))

    @property
    def gives_result(self) -> bool:
        """Unlike a function that only shows or tests another."""
        if isinstance(self.node, ast.Lambda):
            return True
        returns = any(isinstance(n, ast.Return) and n.value for n in ast.walk(self.node))
        return returns and not _DRIVER.match(self.name)


def functions(body: list[ast.stmt], owner: str = "") -> list[Function]:
    """In order. Of two with one name, only the later is left, as when the code runs."""
    found = []
    for node in body:
        match node:
            case ast.FunctionDef() if not node.name.startswith("__"):
                found.append(Function(node.name, node, owner))
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as value):
                found.append(Function(name, value, owner))
            case ast.ClassDef() if not owner:
                found += functions(node.body, node.name)
    return list({(f.owner, f.name): f for f in found}.values())


def entry_point(body: list[ast.stmt], name: str, arity: int, helpers: set[str]) -> Function:
    """Chosen from the code alone: trying each function on the tests would give several attempts."""
    found = functions(body)
    if not found:
        raise ValueError("the answer defines no function")
    used = {
        other
        for f in found
        if f.gives_result and f.accepts(arity)
        for other in _names(f.node) - {f.mention}
    }
    return max(
        reversed(found),
        key=lambda f: (
            f.accepts(arity),
            f.name == name,
            f.gives_result,
            f.name not in helpers,
            f.owner in ("", "Solution"),
            f.mention not in used,
            f.owner == "Solution",
            not f.name.startswith("_"),
        ),
    )


def without_examples(body: list[ast.stmt], entry: Function) -> list[ast.stmt]:
    """Drops top-level statements that call the entry point or ask for input. Set-up stays."""
    unwanted = {entry.mention, "input", "stdin", ".stdin"}
    uses = [(f.mention, _names(f.node)) for f in functions(body)]
    while more := {name for name, used in uses if used & unwanted} - unwanted:
        unwanted |= more

    def needed(node: ast.stmt) -> bool:
        match node:
            case ast.Assign(value=ast.Lambda()):
                return True
            case ast.Assign(targets=[ast.Name(id=name)]) if name == entry.name:
                return True
        return isinstance(node, _DEFINITIONS) or not _names(node) & unwanted

    return list(filter(needed, body))


def _names(tree: ast.AST) -> set[str]:
    """The names that it takes from outside, and the attributes that it uses."""
    read, own, attributes = set[str](), set[str](), set[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else own).add(node.id)
        elif isinstance(node, ast.arg):
            own.add(node.arg)
        elif isinstance(node, ast.Attribute):
            attributes.add(f".{node.attr}")
    return (read - own) | attributes
