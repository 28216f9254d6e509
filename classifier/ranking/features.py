"""What the model sees of a failure. Training and diagnosis both come through here."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from classifier.evidence.conditions import Condition, Signals
from classifier.evidence.evidence import Evidence
from classifier.evidence.signals import SIGNALS
from classifier.values.wording import redacted
from knowledge_base.records.families import usual_causes
from knowledge_base.records.rules import Rule, rules, text_signals
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import FailureKind

# Words further from the message than this are mostly logs and environment dumps.
NEARBY = 1200
MARK_STRENGTH = 0.4
# There are few cases of the other kinds, and at full strength their words were learnt by heart.
OTHER_KINDS_STRENGTH = 0.3

_NAME_PARTS = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z0-9]+")
_WORDS = re.compile(r"(?<![\w./\\@-])[a-z][a-z+]{2,19}(?![\w/\\@])", re.ASCII)
_PATH_PARTS = re.compile(r"[a-z][a-z+]{2,19}")


class Vote(NamedTuple):
    """Something written that points to one cause. The model has one weight for each name."""

    name: str
    cause: Cause


def belongs_to_one_rule(vote: str) -> bool:
    """Whether the name is that of one rule's own weight, and not of one that many share."""
    return " when " in vote


class Features(Struct, frozen=True):
    traits: Mapping[str, float]
    """The words and marks of the report, each with its strength. They may bear on any cause."""
    votes: tuple[Vote, ...]
    fired: tuple[Rule, ...]
    grounded: frozenset[Cause]
    """The causes that a rule or a known family speaks for. Words alone make no verdict likely."""

    @property
    def proven(self) -> Cause | None:
        return next((rule.proves for rule in self.fired if rule.proves), None)


@cache
def _rules() -> list[tuple[Rule, Condition]]:
    return [(rule, SIGNALS.parse(rule.when)) for rule in rules()]


@cache
def _marks() -> list[tuple[str, Condition]]:
    return [(f"signals:{name}", SIGNALS.parse(name)) for name in text_signals()]


def features_of(evidence: Evidence, signals: Signals) -> Features:
    fired = tuple(rule for rule, condition in _rules() if signals.hold(condition))
    votes = [vote for rule in fired for vote in votes_of(rule)]
    traits = _traits(evidence, signals)
    grounded = {cause for rule in fired for cause in (rule.implies, *rule.favours) if cause}
    if evidence.family.kind != "unknown":
        grounded.update(usual_causes(evidence.family))
    if (kind := evidence.failure.kind) is FailureKind.SYMBOL:
        usual = enumerate(usual_causes(evidence.family), start=1)
        votes += (
            Vote(f"usual cause {place} at {evidence.failure.stage}", cause)
            for place, cause in usual
        )
    else:
        # A word means other things beside another kind of failure.
        traits = {
            f"{kind} {trait}": OTHER_KINDS_STRENGTH * strength for trait, strength in traits.items()
        }
    return Features(
        traits | {f"failure:{kind}": 1},
        tuple(votes),
        fired,
        frozenset(grounded if evidence.shows_error else ()),
    )


def votes_of(rule: Rule) -> Iterator[Vote]:
    """A rule has a weight of its own, and shares one with all rules so that a rare one counts."""
    implied = (rule.implies,) if rule.implies else ()
    for shared, causes in (("implies", implied), ("for", rule.favours), ("against", rule.against)):
        for cause in causes:
            yield Vote(f"any rule {shared}", cause)
            yield Vote(f"{cause} when {rule.when}", cause)


def _traits(evidence: Evidence, signals: Signals) -> dict[str, float]:
    """Each group has unit length, so that a long report's words do not drown its symbol."""
    traits = {}
    for group, values in _groups(evidence).items():
        values.discard("")
        strength = 1 / max(len(values), 1) ** 0.5
        traits.update({f"{group}:{value}": strength for value in sorted(values)})
    # These keep their strength however many there are, since each is a finding of its own.
    marks = [f"family:{evidence.family.id}", f"family:{evidence.family.kind}"]
    marks += (mark for mark, condition in _marks() if signals.hold(condition))
    return traits | dict.fromkeys(marks, MARK_STRENGTH)


def _groups(evidence: Evidence) -> dict[str, set[str]]:
    failure, symbol, text = evidence.failure, evidence.symbol, evidence.lowered
    name = symbol.qualified_name[:300] if symbol else ""
    if evidence.library:
        name = evidence.library.stem[:100]
    path = redacted(f"{failure.needed_by or ''} {failure.provider or ''}"[-2000:]).lower()
    needed = failure.symbol or failure.library or "undefined"
    place = max(0, text.rfind(needed.lower()[:100]))
    return {
        "symbol": {name, name.partition("::")[0], *map(str.lower, _NAME_PARTS.findall(name))},
        "message": {
            failure.shape,
            f"{symbol.kind} symbol" if symbol and symbol.is_cpp else "no C++ symbol",
            f"{symbol.string_abi} string" if symbol and symbol.string_abi else "",
            (failure.version_tag or "").rstrip("0123456789._")[:40],
        },
        "path": set(_PATH_PARTS.findall(path)),
        "word": set(_WORDS.findall(text, max(0, place - NEARBY), place + NEARBY)),
    }
