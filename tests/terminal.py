"""The app in a real terminal, through a tmux server of the test's own."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.command import LIC


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def launch(self, *command):
        size = ("-x", "80", "-y", "24")
        self.tmux(
            "new-session", "-d", "-s", "app", *size, *(command or (LIC, "--annotator", "ana"))
        )

    def pid(self):
        return int(self.tmux("display-message", "-p", "-t", "app", "#{pane_pid}"))

    @contextmanager
    def closed(self):
        """Close the terminal, and give the process that ran in it. It does not outlive the test."""
        process = psutil.Process(self.pid())
        self.tmux("kill-session", "-t", "app")
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def press(self, *keys):
        self.tmux("send-keys", "-t", "app", *keys)

    def type(self, text):
        self.press("-l", text)

    def wait_for(self, *texts, without=None):
        """A capture can be of half a frame, so all that a test expects is waited for."""
        for _ in range(600):
            screen = self.tmux("capture-pane", "-p", "-t", "app")
            if all(text in screen for text in texts) and not (without and without in screen):
                return screen
            time.sleep(0.05)
        raise AssertionError(f"never showed {texts} without {without!r}:\n{screen}")


@contextmanager
def terminal():
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        opened = Terminal(str(Path(folder, "tmux")))
        opened.tmux("new-session", "-d", "-s", "keep", "cat")
        try:
            yield opened
        finally:
            opened.tmux("kill-server")
