"""The registry of signals: the labels, those that are computed, and those in `rules.toml`.

A label is a signal `KEY:VALUE`, which says which of a known set of things a failure has.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

from classifier.evidence.binaries import FINDINGS
from classifier.evidence.computed import COMPUTED
from classifier.evidence.conditions import Label, SignalRegistry
from classifier.evidence.evidence import Evidence
from classifier.evidence.subject import Location, location_of
from classifier.reading.failures.shapes import SHAPES
from classifier.reading.search import Patterns, compiled
from classifier.values.environment import MACHINE_FACTS
from classifier.values.failure import Clue, Route, Stage
from knowledge_base.binaries.symbols import StringAbi, SymbolKind
from knowledge_base.records.families import families
from knowledge_base.records.libraries import LibraryRole
from knowledge_base.records.packages import packages
from knowledge_base.records.rules import TextSignal, text_signals
from knowledge_base.records.settings import Facility, settings
from knowledge_base.values.build import Origin
from knowledge_base.values.need import FailureKind, FileProblem, GpuProblem, Guarded
from knowledge_base.values.platform import Processor, System


def _one_of(values: Iterable[object], value_of: Callable[[Evidence], object]) -> Label:
    return Label(frozenset(values), lambda evidence: (value_of(evidence),))


def _hardware(evidence: Evidence) -> str | None:
    flavour = evidence.installed_host and evidence.installed_host.flavour
    return flavour.rstrip("0123456789.") if flavour else None


def _state(values: tuple[str, ...] | None) -> str | None:
    return None if values is None else "set" if values else "empty"


LABELS = {
    # The failure
    "failure": _one_of(FailureKind, lambda e: e.failure.kind),
    "shape": _one_of(
        {"prose", "own", *(shape.name for shape in SHAPES)}, lambda e: e.failure.shape
    ),
    "stage": _one_of(Stage, lambda e: e.failure.stage),
    "guard": _one_of(Guarded, lambda e: getattr(e.failure.need, "guarded", None)),
    "gpu": _one_of(GpuProblem, lambda e: getattr(e.failure.need, "problem", None)),
    "file": _one_of(FileProblem, lambda e: getattr(e.failure.need, "problem", None)),
    "provider": _one_of(
        LibraryRole, lambda e: e.library and e.library.file and e.library.file.record.role
    ),
    # The symbol
    "family": _one_of((family.id for family in families()), lambda e: e.family.id),
    "kind": _one_of((family.kind for family in families()), lambda e: e.family.kind),
    "symbol": _one_of(SymbolKind, lambda e: e.symbol and e.symbol.kind),
    "abi": _one_of(StringAbi, lambda e: e.needed_abi or (e.symbol and e.symbol.string_abi)),
    "index": Label(FINDINGS, lambda e: e.binaries.findings),
    # The file that has the need, and the one that was asked to meet it
    "in": _one_of(Location, lambda e: e.subject.location),
    "asked": _one_of(Location, lambda e: e.failure.provider and location_of(e.failure.provider)),
    "name": _one_of((one.name for one in packages()), lambda e: e.package and e.package.name),
    # Its host
    "host": _one_of((package.host for package in packages()), lambda e: e.host),
    "origin": _one_of(Origin, lambda e: e.installed_host and e.installed_host.origin),
    "flavour": _one_of(("cpu", "cu", "rocm", "xpu"), _hardware),
    # The machine
    "system": _one_of(System, lambda e: e.platform.system),
    "processor": _one_of(Processor, lambda e: e.platform.processor),
    "setting": Label(settings(), lambda e: e.environment.setting.ids),
    "lacks": Label(frozenset(Facility), lambda e: e.environment.setting.lacks),
    "search_path": _one_of(("set", "empty"), lambda e: _state(e.environment.search_path)),
    "preload": _one_of(("set", "empty"), lambda e: _state(e.environment.preload)),
    "known": Label(
        {*MACHINE_FACTS, "torch", "tensorflow", "torch_abi"}, lambda e: e.environment.facts
    ),
    # What the doctor saw
    "clue": _one_of(Clue, lambda e: e.failure.clue),
    "hidden_by": _one_of(Route, lambda e: e.failure.proof and e.failure.proof.route),
}


_IN_WORDS = Patterns(
    (name, pattern)
    for name, signal in text_signals().items()
    for pattern in (*map(re.escape, signal.words), *signal.text)
)
_seen_in = lru_cache(maxsize=1)(_IN_WORDS.found_in)


def _is_seen(name: str, signal: TextSignal, evidence: Evidence) -> bool:
    failure = evidence.failure
    if name in _seen_in(evidence.lowered):
        return True
    if signal.file:
        return _matches(signal.file, (failure.needed_by or "").lower())
    if signal.provider:
        return _matches(signal.provider, (failure.provider or "").lower())
    if signal.library:
        return _matches(signal.library, (failure.library or "").lower())
    if signal.symbol and (evidence.symbol or failure.version_tag):
        name = evidence.symbol.readable if evidence.symbol else ""
        return _matches(signal.symbol, f"{name}@{failure.version_tag or ''}")
    return False


def _matches(pattern: str, name: str) -> bool:
    return bool(name and compiled(pattern).search(name))


_IN_TEXT = {name: partial(_is_seen, name, signal) for name, signal in text_signals().items()}

SIGNALS = SignalRegistry(COMPUTED, LABELS).extended(_IN_TEXT)
