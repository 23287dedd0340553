"""A study: one SQLite file, with its queries grouped by subject."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from storage.calls import Calls
from storage.database import Database
from storage.instructions import Instructions
from storage.preferences import Drafts
from storage.recording import StudyRecorder
from storage.verifications import Verifications

if TYPE_CHECKING:
    from storage.conversations import Conversations
    from storage.labels import Labels
    from storage.samples import Samples


class Study:
    """Opens the file, creating or upgrading it as needed. Safe to use from several threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = Database(path)
        self.instructions = Instructions(self.database)
        self.verifications = Verifications(self.database)
        self.calls = Calls(self.database)
        self.drafts = Drafts(self.database)
        self.recorder = StudyRecorder(self.database)

    # These three load SQLAlchemy, which takes longer than all the rest of opening a study.

    @cached_property
    def conversations(self) -> "Conversations":
        from storage.conversations import Conversations

        return Conversations(self.database)

    @cached_property
    def labels(self) -> "Labels":
        from storage.labels import Labels

        return Labels(self.database)

    @cached_property
    def samples(self) -> "Samples":
        from storage.samples import Samples

        return Samples(self.database)

    def close(self) -> None:
        self.recorder.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
