"""Taking the authors' logs into a study."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from sharding.conversation import Conversation
from sharding.log_reader import read_log
from sharding.records import link_key
from sharding.value import Record
from storage.conversations import CONVERSATION
from storage.importing.report import ImportReport
from storage.linking import Link, find_link
from storage.recording import put_conversations


@dataclass
class LogIntake:
    """Logs are read outside any transaction, and stored a chunk at a time."""

    report: ImportReport
    task: str | None = None
    links: dict[str, Link] = field(default_factory=dict)
    """By the key of every log read. A link may go stale, so the importer checks them at its end."""
    _waiting: dict[str, Conversation] = field(default_factory=dict)
    _logs: dict[str, Record] = field(default_factory=dict)

    def read(self, log: Record) -> None:
        conversation = read_log(log, self.task)
        self.report.unchanged += conversation.id in self._waiting
        self._waiting[conversation.id], self._logs[conversation.id] = conversation, log

    def store(self, connection: Connection) -> None:
        waiting, logs = list(self._waiting.values()), self._logs
        self._waiting, self._logs = {}, {}
        # A log that this study exported comes back under the id of its conversation.
        ids = [*logs, *(c.conv_id for c in waiting if "lic" in logs[c.id] and c.conv_id.isascii())]
        known = set(connection.scalars(select(CONVERSATION.c.id).where(CONVERSATION.c.id.in_(ids))))
        new = []
        for conversation in waiting:
            key = link_key(conversation.task_id)
            if key not in self.links:
                self.links[key] = find_link(connection, key)[0]
            if conversation.id not in known and conversation.conv_id not in known:
                new.append(conversation.but(**self.links[key]._asdict()))
        put_conversations(connection, new, logs)
        self.report.conversations += len(new)
        self.report.unchanged += len(waiting) - len(new)
