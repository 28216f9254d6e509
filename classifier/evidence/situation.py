"""Everything that is known about the failure that matters."""

from collections.abc import Mapping
from dataclasses import dataclass

from classifier.diagnosis import Fact, Failure
from classifier.evidence.binaries import Binaries
from knowledge_base.families import Family
from knowledge_base.packages import Package
from knowledge_base.symbols import Symbol


@dataclass(frozen=True, slots=True)
class Situation:
    failure: Failure
    symbol: Symbol | None
    family: Family
    package: Package | None
    """The distribution whose file fails."""
    environment: Mapping[str, Fact]
    binaries: Binaries
    lowered: str
    """The report in lower case, less its boilerplate; empty when the doctor looked at files."""
    whole_text: str = ""
    """With the boilerplate, where a repository's own rules may look for their form's answers."""
    has_replied: bool = False
    others: tuple[Symbol, ...] = ()
    """The other symbols that are reported missing."""

    def fact(self, key: str) -> str | None:
        return self.environment[key].value if key in self.environment else None

    @property
    def host(self) -> str | None:
        """The framework that the failing file extends."""
        if self.failure.proof and "host" in self.failure.proof.details:
            return self.failure.proof.details["host"]
        if self.family.kind == "framework":
            return self.family.package
        if self.package and (self.package.host or "host" in self.package.tags):
            return self.package.host or self.package.name
        return next((host for host in ("tensorflow", "torch") if host in self.lowered), None)
