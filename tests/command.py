"""Running `lic` as a user would."""

import json
import subprocess
import sys
from pathlib import Path

from storage.study import Study

LIC = str(Path(sys.executable).with_name("lic"))


def lic(*arguments, expect=0, program=LIC):
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def lic_json(*arguments):
    return json.loads(lic(*arguments, "--json").stdout)


def stored():
    with Study(Path("study.db")) as study:
        return [conversation for conversation, _ in study.conversations.each()]


def read_lines(path):
    with Path(path).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write_json(path, content):
    Path(path).write_text(json.dumps(content))
    return path
