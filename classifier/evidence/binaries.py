"""What the export index says about the missing symbol, beside the reported versions."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from classifier.values.diagnosis import Exporter
from classifier.values.environment import Environment
from knowledge_base.binaries.symbols import Symbol, parse_symbol
from knowledge_base.catalogue.builds import Catalogue
from knowledge_base.catalogue.exports import ExportIndex, Sibling, State, TagExport
from knowledge_base.records.families import Family
from knowledge_base.values.need import SymbolNeed
from knowledge_base.values.platform import LINUX_X86_64, System
from knowledge_base.values.versions import release_numbers, spans

FEWEST_SAMPLES = 5
# The fact that gives a package's version, where it goes by another name.
_STATED_AS = {"cudart": "cuda", "cuda-driver": "driver_cuda", "nvml": "driver_cuda"}
# Each is the signal `index:FINDING`.
FINDINGS = {
    "exported": "some release of the owner exports the symbol",
    "everywhere": "every release that the reporter could have does",
    "changed": "a release next to those has changed or dropped the function",
    "added": "only older releases lack it",
    "removed": "only newer releases lack it",
    "twin_next_door": "a release next to those has the function under the other C++ ABI",
    "exports": "the reported release exports it",
    "lacks": "the reported release does not, and others do",
    "twin": "the reported release has the function under the other C++ ABI",
    "too_old": "the reported release is older than all that have the function",
    "too_new": "the reported release is newer than all that have the function",
    "lacks_elsewhere": "the reported release lacks it on the platform that was read",
}


class Binaries(Struct, frozen=True):
    exporters: tuple[Exporter, ...] = ()
    releases: tuple[str, ...] = ()
    """The releases of the symbol's owner that export it."""
    span: str | None = None
    """The same in words, where the index shows when the symbol came or went."""
    stated: str | None = None
    """The owner's version in the report."""
    sibling: Symbol | None = None
    """The function as the stated release has it."""
    string_abi: str | None = None
    """Set where only the twin shows that the name depends on the ABI."""
    runtime: TagExport | None = None
    findings: frozenset[str] = frozenset()


def look_up(
    need: SymbolNeed,
    family: Family,
    environment: Environment,
    index: ExportIndex,
    catalogue: Catalogue,
) -> Binaries:
    if need.name is None:
        return _by_tag(index.tag_exporters(need.version_tag) if need.version_tag else (), family)
    symbol, owner = parse_symbol(need.name), family.package or ""
    exporters = tuple(Exporter(e.package, e.releases) for e in index.exporters(symbol.name))
    releases = next((e.releases for e in exporters if e.package == owner), ())
    if not _can_date(owner, index):
        return Binaries(exporters, findings=frozenset({"exported"} if releases else ()))
    platform, siblings = environment.platform.assumed(), index.siblings(symbol.name)
    # Only libstdc++ has two ABIs, and other systems have other C++ libraries.
    is_linux = platform.system is System.LINUX
    twins = _releases_of([one for one in siblings if one.is_abi_twin and is_linux], owner)
    findings = set(over_releases(releases, twins, _plausible(owner, environment, index, catalogue)))
    stated = environment.facts.get(_STATED_AS.get(owner, owner))
    presence = index.presence(owner, stated.value, symbol.name) if stated else None
    sibling = None
    if presence and presence.state is State.EXPORTED:
        findings.add("exports")
    elif presence and presence.state is State.NOT_EXPORTED and (releases or twins):
        findings.update(why_lacking(presence.releases, releases, twins))
        present = (s for s in siblings if presence.releases[-1] in _releases_of([s], owner))
        sibling = next((other.symbol for other in present), None)
    if platform != LINUX_X86_64:
        findings, sibling = on_another_platform(findings), None
    return Binaries(
        exporters=exporters,
        releases=releases,
        # Few releases of glibc were read, so only a version tag can date its symbols.
        span=None if owner == "glibc" else _span(releases, index.releases(owner)),
        runtime=_runtime(symbol, need.version_tag, family, index) if "added" in findings else None,
        stated=stated.value if stated else None,
        sibling=sibling,
        string_abi="old" if twins and symbol.string_abi is None else None,
        findings=frozenset(findings),
    )


def _plausible(
    owner: str, environment: Environment, index: ExportIndex, catalogue: Catalogue
) -> Sequence[str]:
    """The owner's releases that the reporter could have: those with a wheel for their Python."""
    releases = index.releases(owner)
    if not environment.python:
        return releases
    python = ".".join(environment.python.split(".")[:2])
    with_wheel = {b.version for b in catalogue.builds(owner, LINUX_X86_64) if python in b.pythons}
    return [release for release in releases if release in with_wheel] or releases


def _span(releases: Sequence[str], indexed: Sequence[str]) -> str | None:
    """No start is given where the releases just before the first were not read."""
    if not releases:
        return None
    if releases[0] != indexed[0]:
        before = indexed[indexed.index(releases[0]) - 1]
        major, minor, *_ = *release_numbers(releases[0]), 0
        follows_a_gap = minor > 1 and release_numbers(before)[0] < major
        return None if follows_a_gap else spans(releases, indexed)
    if releases[-1] == indexed[-1] or tuple(releases) != tuple(indexed[: len(releases)]):
        return None
    return f"{spans(releases, indexed).rpartition(' ')[2]} and older"


def _runtime(
    symbol: Symbol, version_tag: str | None, family: Family, index: ExportIndex
) -> TagExport | None:
    """The oldest version tag that a runtime gives a symbol says which release brought it."""
    exports = (
        export for export in index.exporters(symbol.name) if export.package == family.package
    )
    tags = [version_tag] if version_tag else [tag for e in exports for tag in e.version_tags]
    dated = filter(None, (_by_tag(index.tag_exporters(tag), family).runtime for tag in tags))
    return min(dated, key=lambda runtime: release_numbers(runtime.since or ""), default=None)


def _can_date(owner: str, index: ExportIndex) -> bool:
    """A library of which only a few releases were sampled shows who owns a symbol, and no more."""
    is_complete = any(one.id == owner and not one.sampled for one in index.packages())
    return is_complete or len(index.releases(owner)) >= FEWEST_SAMPLES


def _by_tag(exports: Sequence[TagExport], family: Family) -> Binaries:
    return Binaries(
        exporters=tuple(Exporter(e.package, e.releases) for e in exports if e.releases),
        runtime=next((e for e in exports if e.since and e.package == family.package), None),
    )


def _releases_of(siblings: Sequence[Sibling], owner: str) -> set[str]:
    exports = (export for sibling in siblings for export in sibling.exporters)
    return {release for e in exports if e.package == owner for release in e.releases}


def over_releases(
    exporting: Sequence[str], twins: set[str], plausible: Sequence[str]
) -> Iterator[str]:
    if not exporting:
        yield from ("twin_next_door",) if twins else ()
        return
    yield "exported"
    first, last = release_numbers(exporting[0]), release_numbers(exporting[-1])
    older = [release for release in plausible if release_numbers(release) < first]
    newer = [release for release in plausible if release_numbers(release) > last]
    # People are seldom far from the release that a file was built for.
    next_door = {*older[-1:], *newer[:1]}
    if set(exporting).issuperset(plausible):
        yield "everywhere"
    if next_door & twins:
        yield "twin_next_door"
    if next_door - twins:
        yield "changed"
    if next_door - twins and not (older and newer):
        yield "added" if older else "removed"


def why_lacking(stated: Sequence[str], exporting: Sequence[str], twins: set[str]) -> Iterator[str]:
    yield "lacks"
    having = sorted(map(release_numbers, {*exporting, *twins}))
    if twins.issuperset(stated):
        yield "twin"
    elif release_numbers(stated[-1]) < having[0]:
        yield "too_old"
    elif release_numbers(stated[0]) > having[-1]:
        yield "too_new"


def on_another_platform(findings: set[str]) -> set[str]:
    """The source is the same there, but its builds have options and a C++ ABI of their own."""
    hint = {"lacks_elsewhere"} if "lacks" in findings and "twin" not in findings else set()
    return findings & {"exported", "everywhere", "changed", "added", "removed"} | hint
