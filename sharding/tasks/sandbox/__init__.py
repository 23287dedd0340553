"""Runs model-written Python away from the user's files, network and processes."""

from sharding.tasks.sandbox.probe import OPT_IN, sandbox_status
from sharding.tasks.sandbox.process import UNSANDBOXED, Sandboxed, StoppedError
from sharding.tasks.sandbox.queue import on_a_free_core

__all__ = ["OPT_IN", "UNSANDBOXED", "Sandboxed", "StoppedError", "on_a_free_core", "sandbox_status"]
