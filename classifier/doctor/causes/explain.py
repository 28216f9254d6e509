"""Turns a failed attempt into failures, and names the packages behind each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from classifier.doctor.causes.libraries import explain_library
from classifier.doctor.causes.symbols import SymbolAnalysis
from classifier.doctor.imports import LoadAttempt
from classifier.doctor.installation.inventory import Inventory
from classifier.doctor.loader.process import UnmetNeed
from classifier.values.failure import Clue, Failure, Route
from knowledge_base.binaries.elf import lazy_symbols
from knowledge_base.values.causes import Cause

# A file's further symbols are listed without a cause.
MOST_EXPLAINED = 200


def explain(attempt: LoadAttempt, unmet: Sequence[UnmetNeed]) -> Iterator[Failure]:
    is_program = attempt.process.program.path == attempt.root.resolve()
    for needer in dict.fromkeys(each.needer for each in unmet):
        analysis = SymbolAnalysis(needer, attempt)
        host = attempt.host if attempt.host_too_late else analysis.host
        lazy = lazy_symbols(needer.path) if is_program and needer.library.is_elf else frozenset()
        lacks = [each for each in unmet if each.needer is needer]
        # The loader stops at a missing library, but a host of the wrong release matters more.
        if lacks[0].is_library:
            lacks[:0] = islice(analysis.missed_in_host(), 1)
        linked = [each.path for each in analysis.linked]
        for number, lack in enumerate(lacks):
            failure = lack.failure
            if attempt.host_too_late and not failure.proof:
                failure = failure.proved(Cause.IMPORT_ORDER, Clue.HOST_NOT_FIRST)
            elif number < MOST_EXPLAINED and lack.is_library:
                failure = explain_library(lack, attempt)
            elif number < MOST_EXPLAINED and not failure.proof:
                failure = analysis.explain(lack)
            failure = failure.with_facts(
                host=host and host.name, built_for=analysis.releases, lazy=failure.symbol in lazy
            )
            yield with_owners(failure, attempt.site.inventory, linked)


def with_owners(failure: Failure, inventory: Inventory, linked: Sequence[Path] = ()) -> Failure:
    """Also sees where one package has destroyed another's file.

    `linked` are the libraries that the failing file loads directly."""
    failure = replace(failure, distribution=inventory.owner(Path(str(failure.needed_by))))
    proof = failure.proof

    def overwritten(victim: str, intruder: str | None, library: Path | None = None) -> Failure:
        named = replace(failure, provider=str(library)) if library else failure
        proved = named.proved(Cause.DEPENDENCY_VERSION, Clue.OVERWRITTEN, intruder)
        return proved.with_facts(provider_distribution=victim, is_certain=failure.is_certain)

    if failure.library and proof and proof.clue in (Clue.NOWHERE, Clue.OTHER_SONAME):
        if victim := inventory.who_lost(failure.library):
            return overwritten(victim, None)
        owner = proof.other and inventory.owner(Path(proof.other))
        return failure.with_facts(provider_distribution=owner)
    # conda's files were built for conda's, and not for what pip has put over those.
    intruders = inventory.overwritten if failure.distribution in inventory.conda_names else {}
    # Where nothing showed whose the symbol is, a library that was overwritten does.
    suspects = [Path(failure.provider)] if failure.provider else linked if failure.symbol else []
    for library in () if proof and proof.route in (Route.PRELOAD, Route.LIBRARY_PATH) else suspects:
        is_intact = inventory.owners(library)
        if names := list(is_intact):
            if names[0] in intruders:
                return overwritten(intruders[names[0]], names[0], library)
            if is_intact[names[0]] and not is_intact[names[-1]]:
                return overwritten(names[-1], names[0], library)
    if proof and proof.host in intruders:
        return overwritten(intruders[str(proof.host)], proof.host)
    owner = failure.provider and inventory.owner(Path(failure.provider))
    return failure.with_facts(provider_distribution=owner) if owner else failure
