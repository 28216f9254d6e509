"""Measures rankings against labels."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from classifier.ranking.features import Features
from classifier.ranking.model import Model
from classifier.ranking.rank import certainty_of, ranked
from classifier.training.examples import Example
from classifier.training.fit import Trial
from classifier.values.diagnosis import Certainty
from knowledge_base.values.causes import Cause


def _rules_only(features: Features) -> Features:
    failure = {trait: 1.0 for trait in features.traits if trait.startswith("failure:")}
    return replace(features, traits=failure)


# Each method is the one model, shown only a part of the features.
PRODUCT = "rules + classifier + index"
METHODS: dict[str, Callable[[Features, Features], Features]] = {
    "classifier": lambda _, unindexed: replace(unindexed, votes=(), fired=()),
    "rules": lambda _, unindexed: _rules_only(unindexed),
    "rules + classifier": lambda _, unindexed: unindexed,
    "classifier + index": lambda whole, _: replace(whole, votes=()),
    "rules + index": lambda whole, _: _rules_only(whole),
    PRODUCT: lambda whole, _: whole,
}


class Tally(Struct, frozen=True):
    right: int
    of: int

    def __str__(self) -> str:
        return f"{self.right / self.of:.1%} ({self.right}/{self.of})" if self.of else "-"


class Scores(Struct, frozen=True):
    top_1: Tally
    top_2: Tally
    by_cause: dict[Cause, Tally]
    by_certainty: dict[Certainty, Tally]
    confusions: dict[str, int]
    """How often `labelled -> diagnosed` happened, the commonest first."""


def score(trials: Iterable[Trial]) -> Scores:
    outcomes = [_outcome(example, model) for example, model in trials]
    misses = Counter(f"{o.labelled} -> {o.diagnosed}" for o in outcomes if not o.is_right)
    return Scores(
        top_1=_tally(o.is_right for o in outcomes),
        top_2=_tally(o.is_right_in_two for o in outcomes),
        by_cause={c: _tally(o.is_right for o in outcomes if o.labelled is c) for c in Cause},
        by_certainty={
            level: _tally(o.is_right for o in outcomes if o.certainty is level)
            for level in reversed(Certainty)
        },
        confusions=dict(misses.most_common()),
    )


def score_each_method(trials: Sequence[Trial]) -> dict[str, Scores]:
    unindexed = [example.features_without_index() for example, _ in trials]
    return {
        name: score(
            (replace(example, features=method(example.features, features)), model)
            for (example, model), features in zip(trials, unindexed, strict=True)
        )
        for name, method in METHODS.items()
    }


class _TrialOutcome(NamedTuple):
    labelled: Cause
    diagnosed: Cause
    certainty: Certainty
    is_right: bool
    is_right_in_two: bool


def _outcome(example: Example, model: Model) -> _TrialOutcome:
    causes = ranked(model.scores(example.features), example.by_own_rule or example.features.proven)
    first, second = (one.cause in example.accepted for one in causes[:2])
    certainty = certainty_of(causes[0], example.features, example.by_own_rule)
    return _TrialOutcome(example.cause, causes[0].cause, certainty, first, first or second)


def _tally(hits: Iterable[bool]) -> Tally:
    counts = Counter(hits)
    return Tally(counts[True], counts.total())
