"""Labelled reports, read once into what training and evaluation need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from classifier.evidence.signals import Signals
from classifier.evidence.situate import situate
from classifier.features import features
from classifier.model import fingerprints
from classifier.project import Project
from classifier.ranking import Weighing, weigh
from classifier.reading import read_report
from classifier.report import Report
from knowledge_base.cases import generated_cases, shipped_cases
from knowledge_base.causes import REPORT_CAUSES, Cause
from knowledge_base.index import ExportIndex, shipped_index


@dataclass(frozen=True, slots=True)
class Example:
    cause: Cause
    accepted: frozenset[Cause]
    repository: str
    symbol: str
    fingerprints: frozenset[str]
    features: Mapping[str, float]
    weighing: Weighing
    weighing_without_index: Weighing


def example_of(
    report: Report, cause: Cause, also: Sequence[Cause], repository: str, project: Project
) -> Example | None:
    """From the report as first filed, since the replies give the answer away."""
    first_filed = Report(report.title, report.body, url=report.url)
    reading = read_report(first_filed, project.indexed_packages)
    if reading is None or cause not in REPORT_CAUSES:
        return None
    situation = situate(reading, shipped_index().including(*project.indexes))
    unindexed = situate(reading, ExportIndex())
    signals = Signals(situation)
    return Example(
        cause=cause,
        accepted=frozenset((cause, *also)),
        repository=repository,
        symbol=situation.symbol.qualified_name if situation.symbol else report.title,
        fingerprints=frozenset(fingerprints(first_filed)),
        features=features(situation, signals),
        weighing=weigh(situation, signals, project.rules),
        weighing_without_index=weigh(unindexed, Signals(unindexed), project.rules),
    )


def shipped_examples() -> list[Example]:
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
    return [example for example in examples if example]


def generated_examples() -> list[Example]:
    examples = (
        example_of(Report(case.title, case.body), case.cause, case.also, "", Project())
        for case in generated_cases()
    )
    return [example for example in examples if example]
