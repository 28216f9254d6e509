"""What the classifier concludes.

Sentences here are inline Markdown. Whatever came from the report stands inside a code span in
them, and never in a command.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from knowledge_base.causes import Cause


class Stage(StrEnum):
    LOAD = "load"
    LINK = "link"


class Certainty(StrEnum):
    UNSURE = "unsure"
    LIKELY = "likely"
    CERTAIN = "certain"


@dataclass(frozen=True, slots=True)
class Proof:
    """What the doctor saw in the files."""

    cause: Cause
    reason: str
    details: Mapping[str, str] = field(default_factory=dict)
    """Fixed words that choose among fixes: `{"a": "b"}` is the signal `a:b`."""


@dataclass(frozen=True, slots=True)
class Failure:
    symbol: str | None
    demangled: str | None = None
    object: str | None = None
    """The name of the file that the message is about, without its folder."""
    version_tag: str | None = None
    stage: Stage = Stage.LOAD
    needed_by: str | None = None
    """The path of the file that needs the symbol."""
    provider: str | None = None
    """The path of the file that was expected to have it."""
    shape: str = "loader"
    """Which message showed it: a name from `classifier.failures.shapes`."""
    proof: Proof | None = None


@dataclass(frozen=True, slots=True)
class Fact:
    value: str
    source: str


@dataclass(frozen=True, slots=True)
class Exporter:
    package: str
    releases: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RankedCause:
    cause: Cause
    probability: float


@dataclass(frozen=True, slots=True)
class Fix:
    text: str
    command: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    command: str | None = None


@dataclass(frozen=True, slots=True)
class EarlierReport:
    url: str
    resolution: str
    same_symbol: bool


@dataclass(frozen=True, slots=True)
class Diagnosis:
    failures: tuple[Failure, ...]
    """The one that matters comes first."""
    environment: Mapping[str, Fact]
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
    earlier: tuple[EarlierReport, ...] = ()
    package: str | None = None
    """The package that fails to load, where the knowledge base or the project knows it."""
    is_solved: bool = False
    """The reporter has since said that it works."""
    in_training_data: bool = False

    @property
    def cause(self) -> Cause:
        return self.causes[0].cause
