"""What the classifier concludes.

Sentences here are inline Markdown. Whatever came from the report stands inside a code span in
them, and never in a command.
"""

from datetime import date
from enum import StrEnum

from msgspec import Struct

from classifier.values.environment import Environment
from classifier.values.failure import Failure, Stage
from classifier.values.plan import Step
from knowledge_base.values.causes import Cause


class Certainty(StrEnum):
    UNSURE = "unsure"
    LIKELY = "likely"
    CERTAIN = "certain"


class Exporter(Struct, frozen=True):
    package: str
    releases: tuple[str, ...]


class RankedCause(Struct, frozen=True):
    cause: Cause
    probability: float


class Fix(Struct, frozen=True):
    text: str
    command: str | None = None
    checked_with: tuple[str, ...] = ()
    """The packages whose real builds show the fault and this repair, as a comment names them."""
    names_builds: bool = False
    """The solver picked exact builds. They may be known only by their names, and not read."""
    moves_host: bool = False
    steps: tuple[Step, ...] = ()
    """What `command` was written from."""

    def __hash__(self) -> int:
        return hash((self.text, self.command))  # A step's variables cannot be hashed.

    @property
    def is_checked(self) -> bool:
        return bool(self.checked_with)


class PairTable(Struct, frozen=True):
    """Which release of a package goes with which of its host, for readers with other versions."""

    package: str
    host: str
    """As a comment names it."""
    rows: tuple[tuple[str, str], ...]
    """The host's releases and the package's, the newest first."""


class Question(Struct, frozen=True):
    text: str
    command: str | None = None


class EarlierReport(Struct, frozen=True):
    url: str
    resolution: str
    same_symbol: bool


class BrokenRelease(Struct, frozen=True):
    tag: str
    since: date | None
    """When the last good release came out."""


class Diagnosis(Struct, frozen=True):
    failures: tuple[Failure, ...]
    """The one that matters comes first."""
    environment: Environment
    exporters: tuple[Exporter, ...]
    causes: tuple[RankedCause, ...]
    certainty: Certainty
    verdict: str
    reason: str
    fixes: tuple[Fix, ...]
    questions: tuple[Question, ...]
    evidence: tuple[str, ...]
    runners_up: tuple[Fix, ...] = ()
    """The first fix of each other cause that is still possible."""
    pairs: PairTable | None = None
    earlier: tuple[EarlierReport, ...] = ()
    package: str | None = None
    """The package that fails to load, where the knowledge base or the project knows it."""
    host: str | None = None
    """The framework that the failing file extends."""
    subject: str | None = None
    """What failed, by its plain name. Unless it is `package`, it is a stranger's text."""
    shows_error: bool = True
    """False where the report only speaks of a failure, so that all there is to do is ask."""
    is_solved: bool = False
    """The reporter has since said that it works."""
    in_training_data: bool = False
    unread: tuple[str, ...] = ()
    """What a look-up would have read, where none was allowed. They are a stranger's words."""
    broken_release: BrokenRelease | None = None
    """Set where a file that the project published shows the failure on every machine."""

    @property
    def cause(self) -> Cause:
        return self.causes[0].cause

    @property
    def has_something_to_say(self) -> bool:
        """False where a comment could only repeat the error, so that none is posted unasked.

        What is known of a symbol that is missing at load time is always worth telling, and so is
        the reason that a project gives for a message of its own.
        """
        failure = self.failures[0]
        names_symbol = failure.symbol is not None and failure.stage is Stage.LOAD
        is_explained = names_symbol or failure.shape == "own" or self.broken_release
        return bool(self.fixes or self.questions or is_explained)
