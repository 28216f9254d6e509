"""From a report's text to the situation of the failure that matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from classifier.diagnosis import Fact, Failure, Stage
from classifier.environment.read import read_environment
from classifier.evidence.binaries import look_up
from classifier.evidence.ownership import owning_family
from classifier.evidence.situation import Situation
from classifier.failures.find import find_failures
from classifier.failures.messages import lower_in_place
from classifier.paste import LONGEST_TEXT, unpaste
from classifier.report import Report
from classifier.screen import DOCTOR_BLOCK, mentions_failure
from knowledge_base.errors import InputError
from knowledge_base.index import ExportIndex
from knowledge_base.packages import Package, package_named, package_of
from knowledge_base.symbols import parse_symbol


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
    lowered = [lower_in_place(post) for post in (f"{posts[0]}\n{title}", *posts[1:])]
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
    symbol = (
        parse_symbol(index.complete(failure.symbol) or failure.symbol) if failure.symbol else None
    )
    package = _failing_package(failure, reading.lowered)
    family = owning_family(failure, symbol, package, reading.lowered, index)
    # A linker prints names demangled, and its reader knows them that way.
    if symbol and failure.stage is Stage.LOAD:
        failure = replace(failure, symbol=symbol.name)
    binaries = look_up(symbol, failure.version_tag, family, environment, index)
    return Situation(
        failure,
        symbol,
        family,
        package,
        environment,
        binaries,
        reading.lowered,
        reading.has_replied,
    )


def _failing_package(failure: Failure, lowered: str) -> Package | None:
    if failure.shape == "operator":
        return package_named((failure.symbol or "").partition("::")[0])
    if failure.needed_by:
        return package_of(failure.needed_by)
    if failure.provider:
        return None
    # With no file in the message, the innermost frame that is not the host's loader names it.
    frames = (package_of("-packages/" + path) for path in _installed_paths(lowered))
    return next((package for package in frames if package and package.host), None)


def _installed_paths(lowered: str) -> list[str]:
    pieces = lowered.replace("-packages\\", "-packages/").rsplit("-packages/", 20)[1:]
    return [piece[:100].split('"')[0] for piece in reversed(pieces)]
