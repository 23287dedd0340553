"""A study: one SQLite file, with its queries grouped by subject."""

from pathlib import Path
from typing import Self

from storage.calls import Calls
from storage.conversations import Conversations
from storage.database import Database
from storage.instructions import Instructions
from storage.labels import Labels
from storage.preferences import Drafts
from storage.recording import StudyRecorder
from storage.samples import Samples
from storage.verifications import Verifications


class Study:
    """Opens the file, creating or upgrading it as needed. Safe to use from several threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = Database(path)
        self.instructions = Instructions(self.database)
        self.conversations = Conversations(self.database)
        self.labels = Labels(self.database)
        self.samples = Samples(self.database)
        self.verifications = Verifications(self.database)
        self.calls = Calls(self.database)
        self.drafts = Drafts(self.database)
        self.recorder = StudyRecorder(self.database)

    def close(self) -> None:
        self.recorder.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
