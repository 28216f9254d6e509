"""From the evidence to ranked causes, a certainty, and what put the first cause ahead."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from classifier.evidence.conditions import Signals
from classifier.evidence.evidence import Evidence
from classifier.ranking.features import Features, features_of, votes_of
from classifier.ranking.model import Model, fingerprints, shipped_model
from classifier.values.diagnosis import Certainty, RankedCause
from classifier.values.project import Project, ProjectRule
from classifier.values.report import Report
from classifier.values.wording import code, listed
from knowledge_base.records.rules import Rule
from knowledge_base.values.causes import Cause

# How far ahead of every other cause a proof, or a maintainer's own rule, puts its cause.
DECISIVE_LEAD = 6.0
LIKELY_FROM = 0.9

MOST_REASONS = 3
# A lead in log-odds below this decided nothing.
SMALLEST_LEAD = 0.5

# The versions of the package and its host bear on all causes but these.
_WHATEVER_THE_RELEASES = (Cause.MISSING_LINK, Cause.MISSING_LIBRARY, Cause.CPU_ARCHITECTURE)
# The facts of the machine that bear on a cause.
_DECIDED_BY = {
    Cause.PYTHON_VERSION: ("python",),
    Cause.CUDA_TOOLKIT: ("cuda",),
    Cause.GPU_DRIVER: ("driver", "driver_cuda"),
    Cause.GPU_ARCHITECTURE: ("gpu",),
    Cause.SYSTEM_RUNTIME: ("os", "glibc"),
}
_TITLES = {
    "python": "Python",
    "cuda": "CUDA",
    "driver_cuda": "a driver for CUDA",
    "gpu": "the GPU",
    "os": "the system",
}


class Ranking(Struct, frozen=True):
    causes: tuple[RankedCause, ...]
    certainty: Certainty
    evidence: tuple[str, ...]
    """Sentences that say what put the first cause ahead, and what was assumed."""
    because: str = ""
    """The strongest of those that is about the report itself."""
    own_reason: str | None = None
    """The reason of the repository's own rule, where one decided."""
    in_training_data: bool = False


def rank_causes(
    evidence: Evidence,
    signals: Signals,
    project: Project,
    report: Report,
    proven: Cause | None = None,
) -> Ranking:
    """`proven` is the cause that the published builds show, where they show one."""
    if proof := evidence.failure.proof:
        causes = ranked(dict.fromkeys(Cause, 0.0), proof.cause)
        certainty = Certainty.CERTAIN if proof.is_certain else Certainty.LIKELY
        return Ranking(causes, certainty, tuple(assumptions(evidence, proof.cause)))
    model, features = project.model or shipped_model(), features_of(evidence, signals)
    own_rule = own_rule_for(evidence, project)
    own_cause = own_rule.cause if own_rule else None
    causes = ranked(model.scores(features), own_cause or proven or features.proven)
    reasons = reasons_for(causes[0].cause, causes[1].cause, features.fired, model)
    own = ["A rule in this repository's configuration matches the failure."] if own_rule else []
    return Ranking(
        causes,
        Certainty.CERTAIN
        if causes[0].cause is proven
        else certainty_of(causes[0], features, own_cause),
        (*own, *reasons, *assumptions(evidence, causes[0].cause)),
        "".join(reasons[:1]),
        own_rule.reason if own_rule else None,
        not model.trained_on.isdisjoint(fingerprints(report)),
    )


def own_rule_for(evidence: Evidence, project: Project) -> ProjectRule | None:
    return next((rule for rule in project.rules if _applies(rule, evidence)), None)


def _applies(rule: ProjectRule, evidence: Evidence) -> bool:
    symbol = evidence.symbol
    names = (symbol.name, symbol.readable, symbol.qualified_name) if symbol else ()
    return (
        (not rule.symbol or any(fnmatchcase(name, rule.symbol) for name in names))
        and (not rule.object or fnmatchcase(evidence.failure.object or "", rule.object))
        and (not rule.text or rule.text.lower() in evidence.whole_text)
    )


def ranked(scores: Mapping[Cause, float], decided: Cause | None) -> tuple[RankedCause, ...]:
    if decided:
        rival = max(score for cause, score in scores.items() if cause is not decided)
        scores = {**scores, decided: max(scores[decided], rival + DECISIVE_LEAD)}
    best = max(scores.values())
    odds = {cause: math.exp(score - best) for cause, score in scores.items()}
    total = sum(odds.values())
    order = sorted(odds, key=odds.__getitem__, reverse=True)
    return tuple(RankedCause(cause, odds[cause] / total) for cause in order)


def certainty_of(first: RankedCause, features: Features, own_cause: Cause | None) -> Certainty:
    """`own_cause` is that of the repository's own rule, where one applies."""
    if first.cause is features.proven:
        return Certainty.CERTAIN
    is_grounded = first.cause is own_cause or first.cause in features.grounded
    is_likely = is_grounded and first.probability >= LIKELY_FROM
    return Certainty.LIKELY if is_likely else Certainty.UNSURE


def reasons_for(first: Cause, second: Cause, fired: Sequence[Rule], model: Model) -> list[str]:
    """The sentences of the rules that speak for the first cause, the strongest first."""

    def lead(rule: Rule) -> float:
        weights = ((model.votes.get(name, 0), cause) for name, cause in votes_of(rule))
        return sum(weight * ((cause is first) - (cause is second)) for weight, cause in weights)

    proofs = [rule for rule in fired if rule.proves is first]
    leading = sorted((rule for rule in fired if lead(rule) >= SMALLEST_LEAD), key=lead)
    sentences = (rule.because for rule in proofs[:1] or reversed(leading) if rule.because)
    return list(dict.fromkeys(sentences))[:MOST_REASONS]


def assumptions(evidence: Evidence, cause: Cause) -> Iterator[str]:
    """What was read from the report, so that its author can see a misreading."""
    if evidence.symbol and evidence.symbol.name != evidence.symbol.readable:
        yield f"The symbol is {code(evidence.symbol.name)}."
    facts = evidence.environment.facts
    packages = [evidence.package.name if evidence.package else "", evidence.host or ""]
    if cause in _WHATEVER_THE_RELEASES:
        packages.clear()
    keys = dict.fromkeys((*packages, evidence.family.package or "", *_DECIDED_BY.get(cause, ())))
    read = [
        f"{_TITLES.get(key, key)} {code(facts[key].value)} (from {facts[key].source})"
        for key in keys
        if key in facts
    ]
    if read:
        yield f"This assumes {listed(read)}."
