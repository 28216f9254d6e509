"""Labelled reports, read once into what training and evaluation need."""

from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from classifier.evidence.conditions import Signals
from classifier.evidence.gather import gather_evidence
from classifier.ranking.features import Features, features_of
from classifier.ranking.model import fingerprints
from classifier.ranking.rank import own_rule_for
from classifier.reading.read import read_report
from classifier.values.project import Project
from classifier.values.reading import Reading
from classifier.values.report import Report
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.catalogue.exports import ExportIndex, shipped_index
from knowledge_base.records.cases import generated_cases, shipped_cases
from knowledge_base.values.causes import Cause


class Provenance(Enum):
    """Where an example is from. The value is how much it counts in training."""

    GENERATED = 1 / 3
    PUBLIC = 1
    OWN = 3
    """The repository's own history, which may be private."""


class Example(Struct, frozen=True):
    cause: Cause
    accepted: frozenset[Cause]
    repository: str
    author: str | None
    needed: str
    """The missing function or library, or else the title."""
    fingerprints: frozenset[str]
    reading: Reading
    features: Features
    by_own_rule: Cause | None
    provenance: Provenance = Provenance.OWN

    def features_without_index(self) -> Features:
        evidence = gather_evidence(self.reading, ExportIndex(), shipped_catalogue())
        return features_of(evidence, Signals(evidence))


def example_of(
    report: Report,
    cause: Cause,
    also: Sequence[Cause],
    repository: str,
    project: Project,
    author: str | None = None,
) -> Example | None:
    """From the report as first filed, since the replies give the answer away."""
    first_filed = Report(report.title, report.body, url=report.url)
    reading = read_report(first_filed, project.own_packages)
    if reading is None or not reading.failures:
        return None
    index, catalogue = shipped_index(), shipped_catalogue()
    evidence = gather_evidence(
        reading, index.including(*project.indexes), catalogue.including(*project.indexes)
    )
    own_rule = own_rule_for(evidence, project)
    needed = evidence.symbol.qualified_name if evidence.symbol else evidence.failure.library
    return Example(
        cause=cause,
        accepted=frozenset((cause, *also)),
        repository=repository,
        author=author,
        needed=needed or report.title,
        fingerprints=frozenset(fingerprints(first_filed)),
        reading=reading,
        features=features_of(evidence, Signals(evidence)),
        by_own_rule=own_rule.cause if own_rule else None,
    )


@cache
def shipped_examples() -> tuple[Example, ...]:
    examples = (
        example_of(
            Report(case.title, case.body, url=case.url),
            case.cause,
            case.also,
            case.id.partition("#")[0],
            Project(),
        )
        for case in shipped_cases()
        if case.cause
    )
    return tuple(replace(one, provenance=Provenance.PUBLIC) for one in examples if one)


@cache
def generated_examples() -> tuple[Example, ...]:
    examples = (
        example_of(Report(case.title, case.body), case.cause, case.also, "", Project())
        for case in generated_cases()
        if case.cause
    )
    return tuple(
        replace(one, provenance=Provenance.GENERATED, fingerprints=frozenset())
        for one in examples
        if one
    )


def without_copies(examples: Iterable[Example]) -> list[Example]:
    """Two exports of one issue may share only its words, or only its address."""
    seen, kept = set[str](), []
    for example in examples:
        if seen.isdisjoint(example.fingerprints):
            kept.append(example)
        seen |= example.fingerprints
    return kept


def background_for(own: Iterable[Example]) -> list[Example]:
    """All that is shipped, except what is among a repository's own examples."""
    seen = set[str]().union(*(example.fingerprints for example in own))
    shipped = (*shipped_examples(), *generated_examples())
    return [example for example in shipped if seen.isdisjoint(example.fingerprints)]
