"""Which flaws of a download's files fail it, apart from any machine, and which it may survive."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from classifier.doctor.examination import WheelProblem
from classifier.doctor.gate.download import Download, some_of
from classifier.values.wording import code
from knowledge_base.bundle import Bundle, Flaw, FlawKind
from knowledge_base.catalogue.exports import shipped_index
from knowledge_base.records.libraries import LibraryRole, library_named
from knowledge_base.values.causes import Cause
from knowledge_base.values.library_name import library_name

# musl exports these, and glibc, whose exports stand in for musl's, links them into each file.
_ONLY_IN_MUSL = ("atexit", "at_quick_exit", "pthread_atfork")

_Flaws = dict[tuple[FlawKind, str], Flaw]


class Standard:
    """What is asked of a download. This is an archive's, and a wheel has its own."""

    def choices(self, bundle: Bundle) -> Sequence[Sequence[str]]:
        """Sets of files, of each of which one must load."""
        return [[each] for each in bundle.programs]

    def stops(self, flaw: Flaw) -> bool | None:
        """Whether it keeps its file from loading. None where it does not count at all."""
        return flaw.is_certain


def judge(
    download: Download, previous: Download | None, standard: Standard
) -> tuple[list[WheelProblem], list[str]]:
    """The problems and what is left unchecked, with one of each for each kind of flaw."""
    own_names, stops = _own_names(download, previous), cache(standard.stops)
    fatal: _Flaws = {}
    seen: _Flaws = {}
    for bundle in download.bundles:
        stopping: dict[str, _Flaws] = {entry: {} for entry in bundle.entries}
        for entry, its_own in stopping.items():
            for flaw in bundle.flaws(entry, own_names):
                if not _is_provided(flaw) and stops(flaw) is not None:
                    seen.setdefault((flaw.kind, flaw.name), flaw)
                    if stops(flaw):
                        its_own[flaw.kind, flaw.name] = flaw
        for first, *others in standard.choices(bundle):
            for key, flaw in stopping[first].items():
                if all(key in stopping[each] for each in others):
                    fatal[key] = flaw
    doubtful = _by_kind({key: flaw for key, flaw in seen.items() if key not in fatal})
    if FlawKind.MISSING_LIBRARY in doubtful:
        doubtful.pop(FlawKind.UNDEFINED_SYMBOL, None)  # Those libraries may define them.
    return [_problem(*flaws) for flaws in _by_kind(fatal).values()], [*_doubts(download, doubtful)]


def _own_names(download: Download, previous: Download | None) -> set[str]:
    name = re.split(r"[-_.]v?\d|\.", download.name.lower())[0]
    earlier = (path for each in (previous.bundles if previous else ()) for path in each.binaries)
    first_word = name if download.tags else re.split("[-_]", name)[0]
    return {name, first_word, *(library_name(path).family for path in earlier)}


def _is_provided(flaw: Flaw) -> bool:
    """Whether it is a symbol of a library that the index has read, or the Visual C++ runtime."""
    if flaw.kind is FlawKind.UNDEFINED_SYMBOL:
        return not flaw.library and _is_indexed(flaw.name)
    known = library_named(flaw.name) if flaw.kind is FlawKind.MISSING_LIBRARY else None
    return bool(known and known.record.role is LibraryRole.VISUAL_CPP)


@cache
def _is_indexed(symbol: str) -> bool:
    return symbol in _ONLY_IN_MUSL or bool(shipped_index().exporters(symbol))


def _by_kind(flaws: _Flaws) -> dict[FlawKind, list[Flaw]]:
    groups: dict[FlawKind, list[Flaw]] = {}
    for flaw in flaws.values():
        groups.setdefault(flaw.kind, []).append(flaw)
    return groups


def _problem(flaw: Flaw, *others: Flaw) -> WheelProblem:
    name = code(flaw.name)
    if flaw.kind is FlawKind.UNDEFINED_SYMBOL:
        cause = Cause.MISSING_LINK
        fault = f"imports {name}, which nothing shipped defines. Link the code that does."
    elif flaw.kind is FlawKind.MISSING_LIBRARY:
        remedy = "Do not link it" if library_name(flaw.name).family == "python" else "Bundle it"
        cause, fault = Cause.MISSING_LIBRARY, f"needs {name}, which is not shipped. {remedy}."
    else:
        where = f"in {code(flaw.builders_folder)}" if flaw.builders_folder else "elsewhere"
        cause = Cause.LIBRARY_PATH
        fault = (
            f"looks for {name} {where}, not where it is shipped. Give it a relative search path."
        )
    more = f" The same holds for {some_of([each.name for each in others])}." if others else ""
    return WheelProblem(cause, f"{code(flaw.file)} {fault}{more}")


def _doubts(download: Download, doubtful: dict[FlawKind, list[Flaw]]) -> Iterator[str]:
    for kind, flaws in doubtful.items():
        is_shipped = kind is FlawKind.SEARCH_PATH
        where = "by a search path that it does not set" if is_shipped else "outside it"
        yield f"Whether {code(download.name)} finds {some_of([f.name for f in flaws])} {where}."
