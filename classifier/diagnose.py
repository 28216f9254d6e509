"""The classifier's front door: failures and environment -> evidence -> ranking -> words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from classifier.advice.earlier import earlier_reports
from classifier.advice.reasons import evidence, reason
from classifier.advice.templates import Adviser
from classifier.diagnosis import Diagnosis, Fact, Failure, RankedCause
from classifier.evidence.signals import Signals
from classifier.evidence.situate import situate
from classifier.features import features
from classifier.model import fingerprints, shipped_model
from classifier.project import Project
from classifier.ranking import certainty_of, rank, weigh
from classifier.reading import Reading, read_report
from classifier.report import Report
from knowledge_base.causes import Cause
from knowledge_base.index import shipped_index
from knowledge_base.symbols import parse_symbol

# Less likely causes are not worth a reader's time.
WORTH_NAMING = 0.1
MOST_CANDIDATES = 3
# From here on, only a question whose answer could prove a cause is worth asking.
BEYOND_QUESTION = 0.9

_NO_PROJECT = Project()


def diagnose(report: Report, project: Project = _NO_PROJECT) -> Diagnosis | None:
    """None where the report shows no missing symbol."""
    reading = read_report(report, project.indexed_packages)
    return _diagnose(reading, report, project) if reading else None


def diagnose_failures(
    failures: Sequence[Failure], environment: Mapping[str, Fact], project: Project = _NO_PROJECT
) -> Diagnosis:
    """For failures that were found in files, not in text."""
    return _diagnose(Reading(tuple(failures), environment), Report(), project)


def _diagnose(reading: Reading, report: Report, project: Project) -> Diagnosis:
    model = project.model or shipped_model()
    situation = situate(reading, shipped_index().including(*project.indexes))
    signals = Signals(situation)
    weighing = weigh(situation, signals, project.rules)
    seen = features(situation, signals)
    causes = rank(weighing, model.log_odds(seen), model.blend)
    certainty = certainty_of(weighing, causes)
    candidates = _candidates(causes)
    signals["ranking:close"] = causes[0].probability < BEYOND_QUESTION
    adviser = Adviser(situation, signals, project)
    fixes = adviser.fixes(candidates[0])
    return Diagnosis(
        failures=tuple(map(_with_demangled, (situation.failure, *reading.failures[1:]))),
        environment=situation.environment,
        exporters=situation.binaries.exporters,
        causes=causes,
        certainty=certainty,
        verdict=adviser.verdict(candidates, certainty),
        reason=reason(situation, weighing, candidates[0]),
        fixes=fixes,
        questions=() if reading.is_solved else adviser.questions(candidates, certainty),
        evidence=evidence(situation, weighing, causes, model, seen),
        runners_up=tuple(adviser.runners_up(candidates[1:], fixes)),
        earlier=earlier_reports(situation.symbol, candidates[0], report),
        package=situation.package.name if situation.package else None,
        is_solved=reading.is_solved,
        in_training_data=not model.trained_on.isdisjoint(fingerprints(report)),
    )


def _candidates(causes: Sequence[RankedCause]) -> list[Cause]:
    others = (ranked for ranked in causes[1:MOST_CANDIDATES] if ranked.probability >= WORTH_NAMING)
    return [causes[0].cause, *(ranked.cause for ranked in others)]


def _with_demangled(failure: Failure) -> Failure:
    return replace(
        failure, demangled=parse_symbol(failure.symbol).readable if failure.symbol else None
    )
