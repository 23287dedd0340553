import asyncio

import pytest

from sharding.simulation.batch import Batch
from sharding.simulation.plan import plan
from sharding.value import LicError
from tests.fakes import BAKERY, add_records, until


@pytest.fixture
def batch(bench):
    todo = plan(bench.stage, add_records(bench, BAKERY), [bench.condition()], 1)
    return Batch(bench.stage, todo, bench.annotator, 1)


def roles(bench):
    return [role for role, _ in bench.models.requests]


async def test_a_turn_is_committed_while_the_user_writes_the_next(bench, batch, monkeypatch):
    disk, save = asyncio.Event(), bench.stage.recorder.save

    async def slow_save(*what):
        await disk.wait()
        await save(*what)

    monkeypatch.setattr(bench.stage.recorder, "save", slow_save)
    running = asyncio.create_task(batch.run())
    await until(lambda: "user" in roles(bench))
    assert roles(bench) == ["assistant", "judge", "user"]
    disk.set()
    await running
    assert (batch.finished, bench.study.calls.spend().calls) == (1, 11)


async def test_a_turn_that_cannot_be_stored_halts_the_batch(bench, batch, monkeypatch):
    async def full_disk(*_):
        raise LicError("The disk is full.")

    monkeypatch.setattr(bench.stage.recorder, "save", full_disk)
    await batch.run()
    assert (batch.finished, batch.halted) == (0, "The disk is full.")
    assert roles(bench).count("assistant") == 1
