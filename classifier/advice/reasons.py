"""Why the verdict is what it is: the sentences under it."""

from collections.abc import Iterator

from classifier.advice.needs import describe_need
from classifier.evidence.evidence import Evidence
from classifier.findings.reasons import proven_reason
from classifier.ranking.rank import Ranking
from classifier.solving.problem import Problem
from classifier.values.failure import Stage
from classifier.values.wording import code, listed
from knowledge_base.binaries.symbols import StringAbi, Symbol
from knowledge_base.values.build import Origin
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import LibraryNeed, SymbolNeed
from knowledge_base.values.platform import System

_SNAPSHOTS = (Origin.NGC, Origin.NIGHTLY, Origin.SOURCE)
_NUMBERED_BY_GCC = ("libstdc++", "libgcc", "libgomp", "gfortran")


def reason(problem: Problem, ranking: Ranking, verdict: str) -> str:
    evidence, cause = problem.evidence, ranking.causes[0].cause
    if proven := proven_reason(evidence.failure):
        return proven
    if isinstance(hidden := evidence.inspection.hidden, LibraryNeed):
        file = code(evidence.inspection.file or "it")
        needs = f"{file} needs {code(str(hidden.name))}"
        return f"The message does not say what is missing. In the published wheel, {needs}."
    if not isinstance(problem.need, SymbolNeed):
        return " ".join(filter(None, (*describe_need(problem, verdict), ranking.own_reason)))
    in_binaries = " ".join((*_who_has_it(evidence, cause), *_in_stated_release(evidence, cause)))
    meaning = ranking.own_reason or " ".join(filter(None, (in_binaries, evidence.family.about)))
    return f"{_what_is_missing(evidence)} {meaning or ranking.because}".strip()


def _what_is_missing(evidence: Evidence) -> str:
    failure, family = evidence.failure, evidence.family
    file = code(failure.object) if failure.object else None
    if evidence.symbol:
        name = code(evidence.symbol.readable)
    elif failure.version_tag:
        name = f"the symbol version {code(failure.version_tag)}"
    else:
        return f"{file or 'A library'} needs a symbol that is missing; the report does not name it."
    if failure.shape == "operator":
        return f"The operator {name} is missing, so the package's library did not load."
    is_explained = (
        evidence.binaries.span
        or evidence.binaries.runtime
        or family.about
        or (
            evidence.symbol
            and evidence.symbol.string_abi is StringAbi.LIBCXX
            and family.kind == "runtime"
        )
        or family.kind in ("own", "unknown")
    )
    origin = "" if is_explained else f", which belongs to {family.owner}"
    if not failure.needed_by and file:
        return f"{file} does not have {name}{origin}."
    if failure.stage is Stage.LINK:
        return f"The linker cannot find {name}{origin}."
    return f"{file} needs {name}{origin}." if file else f"What is missing is {name}{origin}."


def _who_has_it(evidence: Evidence, cause: Cause) -> Iterator[str]:
    binaries, owner = evidence.binaries, evidence.family.owner
    owner = owner[0].upper() + owner[1:] if owner.startswith("the ") else owner
    # The releases with a name of one ABI are only those whose default build has that ABI.
    is_datable = "everywhere" not in binaries.findings and cause is not Cause.CXX11_ABI
    if evidence.platform.system is not System.LINUX and evidence.family.kind == "runtime":
        return  # What was read of the runtimes is GNU's.
    if runtime := binaries.runtime:
        systems = f", as in {listed(runtime.distributions[:3])}" if runtime.distributions else ""
        maker = "glibc" if runtime.package == "glibc" else "GCC"
        yield f"That came with {maker} {runtime.since}{systems}."
    elif binaries.span and evidence.family.kind == "driver":
        yield f"The driver has that for CUDA {binaries.span}."
    elif (
        binaries.span
        and evidence.family.package in _NUMBERED_BY_GCC
        and "added" in binaries.findings
    ):
        yield f"That is in the {owner} of GCC {binaries.span}."
    elif binaries.span and is_datable and evidence.family.kind == "dependency":
        yield f"Of the releases indexed, {evidence.family.owner} has that in {binaries.span}."
    elif binaries.span and is_datable:
        yield f"{owner} has that in {binaries.span}."
    elif binaries.span and not evidence.family.about:
        yield f"It belongs to {evidence.family.owner}."


def _in_stated_release(evidence: Evidence, cause: Cause) -> Iterator[str]:
    binaries = evidence.binaries
    host = evidence.installed_host
    findings, stated = binaries.findings, (binaries.stated or "").partition("+")[0]
    if "twin" in findings and cause is Cause.CXX11_ABI:
        yield f"Your {stated} has the same function under the other C++ ABI."
    elif "lacks" in findings and binaries.sibling and evidence.symbol:
        yield _other_signature(stated, evidence.symbol, binaries.sibling)
    elif cause is Cause.CXX11_ABI and "twin_next_door" in findings:
        yield "Other releases, and other distributors' builds, have it under the other C++ ABI."
    elif stated and host and host.origin in _SNAPSHOTS and evidence.family.kind == "framework":
        yield f"Your {code(stated)} is a snapshot, which can differ from every release."
    elif "exports" in findings and cause is Cause.FRAMEWORK_VERSION:
        yield f"That includes {stated}, so another installation may be the one that is loaded."
    elif "exports" in findings and cause is Cause.CUDA_TOOLKIT:
        yield f"That includes your {stated}, so an older runtime is being loaded, or none."
    elif "exports" in findings and cause is Cause.CXX11_ABI:
        yield f"Builds of {stated} differ in their C++ ABI, and the name depends on it."


def _other_signature(stated: str | None, needed: Symbol, present: Symbol) -> str:
    if present.readable == needed.readable:  # They differ only in a tag that is not shown.
        return f"Your {stated} has the same function under another ABI tag."
    surplus = len(present.parameters or ()) - len(needed.parameters or ())
    change = {-1: " with one parameter fewer", 1: " with one parameter more"}.get(
        surplus, " with another signature"
    )
    return f"Your {stated} has the same function{change}: {code(present.readable)}."
