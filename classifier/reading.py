"""From a report's text to the situation of the failure that matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from classifier.boilerplate import without_boilerplate, without_instructions
from classifier.diagnosis import Fact, Failure, Stage
from classifier.environment.read import read_environment
from classifier.evidence.binaries import look_up
from classifier.evidence.ownership import owning_family
from classifier.evidence.situation import Situation
from classifier.failures.find import find_failures
from classifier.failures.messages import lower_in_place
from classifier.failures.names import is_mangled
from classifier.paste import LONGEST_TEXT, unpaste
from classifier.report import Report
from classifier.screen import DOCTOR_BLOCK, mentions_failure
from knowledge_base.errors import InputError
from knowledge_base.families import Family
from knowledge_base.index import ExportIndex
from knowledge_base.packages import Package, package_named, package_of, packages
from knowledge_base.symbols import Symbol, parse_symbol


@dataclass(frozen=True, slots=True)
class Reading:
    failures: tuple[Failure, ...]
    environment: Mapping[str, Fact]
    lowered: str = ""
    has_replied: bool = False


def read_report(report: Report) -> Reading | None:
    """None where the report shows no missing symbol."""
    texts = (report.title, report.body, *report.replies)
    if sum(map(len, texts)) > LONGEST_TEXT:
        raise InputError(
            f"The report is longer than {LONGEST_TEXT >> 20} MiB. Give the part around the error."
        )
    if not mentions_failure("\n".join(texts)):
        return None
    title, *posts = map(unpaste, texts)
    said = (f"{posts[0]}\n{title}", *posts[1:])
    lowered = [lower_in_place(without_instructions(post)) for post in said]
    proven, seen_by_doctor = _doctors_findings(texts[1:])
    failures = proven or find_failures(title, posts)
    if not failures:
        return None
    environment = read_environment(lowered, failures[0]) | dict(seen_by_doctor)
    return Reading(tuple(failures), environment, "\n".join(lowered), bool(report.replies))


def _doctors_findings(posts: Sequence[str]) -> tuple[Sequence[Failure], Mapping[str, Fact]]:
    """What the newest pasted block says, unless a newer post brings another error."""
    for place in reversed(range(len(posts))):
        if DOCTOR_BLOCK in posts[place]:
            from classifier.doctor.block import read_block

            if block := read_block(posts[place]):
                failures, environment = block
                return () if find_failures("", posts[place + 1 :]) else failures, environment
    return (), {}


def situate(reading: Reading, index: ExportIndex) -> Situation:
    failure, environment = reading.failures[0], reading.environment
    symbol = _whole_symbol(failure, index)
    lowered = without_boilerplate(reading.lowered)
    package = _failing_package(failure, lowered)
    family = owning_family(failure, symbol, package, lowered, index)
    if _names_the_owner(failure, family):
        failure = replace(failure, shape="dlsym", provider=failure.needed_by, needed_by=None)
    if not failure.needed_by and family.kind != "framework":
        package = None  # Only guessed, and the symbol is not its host's.
    # A damaged mangled name is given whole. Any other stays as its reader saw it.
    if symbol and is_mangled(failure.symbol or ""):
        failure = replace(failure, symbol=symbol.name)
    return Situation(
        failure=failure,
        symbol=symbol,
        family=family,
        package=package,
        environment=environment,
        binaries=look_up(symbol, failure.version_tag, family, environment, index),
        lowered=lowered,
        whole_text=reading.lowered,
        has_replied=reading.has_replied,
        others=tuple(parse_symbol(other.symbol) for other in reading.failures[1:] if other.symbol),
    )


def _names_the_owner(failure: Failure, family: Family) -> bool:
    """A one-file library does not import its own function, so it must have been asked for it."""
    is_plain = failure.shape == "loader" and not failure.version_tag and not failure.proof
    return (
        is_plain and bool(family.link) and (failure.object or "").startswith(f"{family.library}.so")
    )


def _whole_symbol(failure: Failure, index: ExportIndex) -> Symbol | None:
    if not failure.symbol:
        return None
    # Mach-O puts an underscore before every C name, and MSVC a prefix before one from a DLL.
    name = failure.symbol.removeprefix("__imp_")
    if failure.shape in ("dyld", "dyld_flat", "apple_ld") and not is_mangled(name):
        name = name.removeprefix("_")
    return parse_symbol(index.complete(name) or name)


def _failing_package(failure: Failure, lowered: str) -> Package | None:
    if failure.shape == "operator":
        return package_named((failure.symbol or "").partition("::")[0])
    if failure.needed_by:
        return package_of(failure.needed_by)
    if failure.provider:
        return None
    # With no file in the message, the innermost frame that is not the host's loader names it.
    frames = (package_of("-packages/" + path) for path in _installed_paths(lowered))
    in_frame = next((package for package in frames if package and package.host), None)
    if in_frame or failure.stage is Stage.LINK:
        return in_frame
    # Or the report names just one package that could be meant.
    named = [p for p in packages() if p.host and any(name in lowered for name in p.spellings)]
    return named[0] if len(named) == 1 else None


def _installed_paths(lowered: str) -> list[str]:
    pieces = lowered.replace("-packages\\", "-packages/").rsplit("-packages/", 20)[1:]
    return [piece[:100].split('"')[0] for piece in reversed(pieces)]
