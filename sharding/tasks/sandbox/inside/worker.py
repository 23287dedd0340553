"""The confined process. It takes one JSON request a line, and gives one reply to each."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from . import answer, check, limits, plain, walls

Message = dict[str, Any]


def main(sandbox: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.environ.clear()
    del sys.path[-1], sys.argv[1:]
    sys.dont_write_bytecode = True
    limits.impose()
    walls.close(sandbox)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.setrecursionlimit(100_000)
    sys.set_int_max_str_digits(0)

    def exchange(reply: Message) -> Message:
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()
        if not (line := requests.readline()):
            os._exit(0)
        request: Message = json.loads(line)
        return request

    _serve(exchange)


def _serve(exchange: Callable[[Message], Message]) -> None:
    reply: Message = {}
    function: Any = None
    notes: list[BaseException] = []
    while True:
        request = exchange(reply)
        try:
            match request.pop("do"):
                case "load":
                    name, function, notes = answer.load(**request)
                    reply = {"value": name}
                case "call":
                    named = plain.unpack(request.get("named", {"dict": []}))
                    value = function(*plain.unpack(request["arguments"]), **named)
                    reply = {"value": plain.pack(value)}
                case "run":
                    reply = {"value": answer.run(**request)}
                case "check":
                    reply = check.run(exchange, **request)
        except BaseException as error:
            # A name is often missing because an import failed earlier.
            causes = notes[:1] if isinstance(error, NameError) else []
            reply = {"error": ", after ".join(map(answer.describe, [error, *causes]))}
