"""Why the verdict is what it is: the sentences under it, and the folded evidence."""

from collections.abc import Iterator, Mapping, Sequence

from classifier.diagnosis import RankedCause, Stage
from classifier.evidence import hosts
from classifier.evidence.situation import Situation
from classifier.model import Model
from classifier.ranking import Weighing
from classifier.wording import code, listed
from knowledge_base.causes import Cause
from knowledge_base.rules import Rule
from knowledge_base.symbols import StringAbi, Symbol

MOST_RULES_SHOWN = 4
# A lead in log-odds below this decided nothing.
SMALLEST_LEAD = 0.5

_NUMBERED_BY_GCC = ("libstdc++", "libgcc", "libgomp", "gfortran")
_FEATURES = {
    "symbol": "{} in the symbol",
    "message": "the kind of message ({})",
    "path": "{} in the path",
    "word": "the wording ({})",
    "family": "the kind of symbol ({})",
    "signals": "what the report suggests ({})",
}
_OUR_NAMES = ("family", "signals")
_FACTS_SHOWN = ("python", "torch", "tensorflow", "cuda", "driver", "glibc")


def reason(situation: Situation, weighing: Weighing, cause: Cause) -> str:
    if proof := situation.failure.proof:
        return proof.reason
    own_reason = weighing.project_rule.reason if weighing.project_rule else None
    in_binaries = " ".join((*_who_has_it(situation, cause), *_in_stated_release(situation, cause)))
    meaning = own_reason or " ".join(filter(None, (in_binaries, situation.family.about)))
    strongest = _deciding_rules(weighing, cause, None)[:1]
    return (
        f"{_what_is_missing(situation)} {meaning or ''.join(r.because for r in strongest)}".strip()
    )


def _what_is_missing(situation: Situation) -> str:
    failure, family = situation.failure, situation.family
    file = code(failure.object) if failure.object else None
    if situation.symbol:
        name = code(situation.symbol.readable)
    elif failure.version_tag:
        name = f"the symbol version {code(failure.version_tag)}"
    else:
        return f"{file or 'A library'} needs a symbol that is missing; the report does not name it."
    if failure.shape == "operator":
        return f"The operator {name} is missing, so the package's library did not load."
    is_explained = (
        situation.binaries.span
        or situation.binaries.runtime
        or family.about
        or (
            situation.symbol
            and situation.symbol.string_abi is StringAbi.LIBCXX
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


def _who_has_it(situation: Situation, cause: Cause) -> Iterator[str]:
    binaries, owner = situation.binaries, situation.family.owner
    owner = owner[0].upper() + owner[1:] if owner.startswith("the ") else owner
    # The releases with a name of one ABI are only those whose default build has that ABI.
    is_datable = "everywhere" not in binaries.findings and cause is not Cause.CXX11_ABI
    if runtime := binaries.runtime:
        systems = f", as in {listed(runtime.distributions[:3])}" if runtime.distributions else ""
        maker = "glibc" if runtime.package == "glibc" else "GCC"
        yield f"That came with {maker} {runtime.since}{systems}."
    elif binaries.span and situation.family.kind == "driver":
        yield f"The driver has that for CUDA {binaries.span}."
    elif (
        binaries.span
        and situation.family.package in _NUMBERED_BY_GCC
        and "added" in binaries.findings
    ):
        yield f"That is in the {owner} of GCC {binaries.span}."
    elif binaries.span and is_datable and situation.family.kind == "dependency":
        yield f"Of the releases indexed, {situation.family.owner} has that in {binaries.span}."
    elif binaries.span and is_datable:
        yield f"{owner} has that in {binaries.span}."
    elif binaries.span and not situation.family.about:
        yield f"It belongs to {situation.family.owner}."


def _in_stated_release(situation: Situation, cause: Cause) -> Iterator[str]:
    binaries = situation.binaries
    findings, stated = binaries.findings, (binaries.stated or "").partition("+")[0]
    if "twin" in findings and cause is Cause.CXX11_ABI:
        yield f"{stated} has the same function under the other C++ ABI."
    elif "lacks" in findings and binaries.sibling and situation.symbol:
        yield _other_signature(stated, situation.symbol, binaries.sibling)
    elif cause is Cause.CXX11_ABI and "twin_next_door" in findings:
        yield "Other releases, and other distributors' builds, have it under the other C++ ABI."
    elif hosts.is_snapshot(situation) and stated:
        yield f"Your {code(stated)} is a snapshot, which can differ from every release."
    elif "exports" in findings and cause is Cause.FRAMEWORK_VERSION:
        yield f"That includes {stated}, so another installation may be the one that is loaded."
    elif "exports" in findings and cause is Cause.CUDA_TOOLKIT:
        yield f"That includes your {stated}, so an older runtime is being loaded, or none."
    elif "exports" in findings and cause is Cause.CXX11_ABI:
        yield f"Builds of {stated} differ in their C++ ABI, and the name depends on it."


def _other_signature(stated: str | None, needed: Symbol, present: Symbol) -> str:
    surplus = len(present.parameters or ()) - len(needed.parameters or ())
    change = {-1: " with one parameter fewer", 1: " with one parameter more"}.get(
        surplus, " with another signature"
    )
    return f"{stated} has the same function{change}: {code(present.readable)}."


def evidence(
    situation: Situation,
    weighing: Weighing,
    causes: Sequence[RankedCause],
    model: Model,
    features: Mapping[str, float],
) -> tuple[str, ...]:
    """The reasons that put the first cause ahead of the second, the strongest first."""
    first, second = causes[0].cause, causes[1].cause
    lines = [rule.because for rule in _deciding_rules(weighing, first, second)[:MOST_RULES_SHOWN]]
    if weighing.project_rule:
        lines.insert(0, "A rule in this repository's configuration matches the failure.")
    elif not situation.failure.proof:
        lines += _from_family(situation, weighing, first, second)
        lines += _from_model(model, features, first, second)
    if situation.symbol and situation.symbol.name != situation.symbol.readable:
        lines.append(f"The symbol is {code(situation.symbol.name)}.")
    facts = [(key, situation.environment[key]) for key in _FACTS_SHOWN if situation.fact(key)]
    if facts:
        read = listed([f"{key} {code(fact.value)} (from {fact.source})" for key, fact in facts])
        lines.append(f"This assumes {read}.")
    return tuple(dict.fromkeys(lines))


def _deciding_rules(weighing: Weighing, first: Cause, second: Cause | None) -> list[Rule]:
    def lead(rule: Rule) -> float:
        against = rule.weights.get(second, 0) if second else 0
        return rule.weights.get(first, 0) - min(against, rule.weights.get(first, 0) / 2)

    deciding = (rule for rule in weighing.fired if lead(rule) >= SMALLEST_LEAD)
    return sorted(deciding, key=lambda rule: (not rule.conclusive, -lead(rule)))


def _from_family(
    situation: Situation, weighing: Weighing, first: Cause, second: Cause
) -> Iterator[str]:
    odds = weighing.usual_odds
    if odds[first] - odds[second] >= SMALLEST_LEAD and situation.family.kind != "unknown":
        yield f"This is the usual cause when a symbol of {situation.family.owner} is missing."


def _from_model(
    model: Model, features: Mapping[str, float], first: Cause, second: Cause
) -> Iterator[str]:
    against = model.leanings(features, second)
    leads = {f: lean - against.get(f, 0) for f, lean in model.leanings(features, first).items()}
    if model.blend.model * sum(leads.values()) >= SMALLEST_LEAD:
        strongest = sorted(leads, key=lambda feature: (-leads[feature], feature))
        shown: dict[str, list[str]] = {}
        for group, _, value in (feature.partition(":") for feature in strongest[:3]):
            words = value.replace("_", " ") if group in _OUR_NAMES else value
            shown.setdefault(group, []).append(code(words))
        named = [_FEATURES[group].format(", ".join(values)) for group, values in shown.items()]
        yield f"The classifier of past reports agrees, mostly for {listed(named)}."
