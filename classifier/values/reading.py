"""What the reader found in a report, or the doctor in files."""

from msgspec import Struct

from classifier.values.environment import Environment
from classifier.values.failure import FailedImport, Failure


class Reading(Struct, frozen=True):
    failures: tuple[Failure, ...]
    """Empty only where there is a `failed_import`."""
    environment: Environment
    lowered: str = ""
    has_replied: bool = False
    is_solved: bool = False
    failed_import: FailedImport | None = None
    """Set where there is no failure, but an import died and versions of packages are given."""
