"""Plans from the repository itself: its config, and what its maintainers advised before."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from classifier.advice.planners.builds import plan_of, with_release
from classifier.advice.titles import title_of
from classifier.evidence.installed import installed_build
from classifier.solving.check import sound
from classifier.solving.problem import Problem
from classifier.values.environment import Installed
from classifier.values.plan import Install, Plan, Requirement, Run
from classifier.values.project import BadRelease, Placeholder
from knowledge_base.values.build import Depth
from knowledge_base.values.versions import minor_text


def project_plans(problem: Problem) -> Iterator[Plan]:
    """An earlier thread only chooses among the plans that the search finds sound here."""
    yield from _own_fixes(problem)
    for name in filter(None, dict.fromkeys((problem.distribution, problem.host_name))):
        installed = problem.installation_of(name)
        for bad in problem.project.bad_releases if installed else ():
            if installed and bad.covers(installed.distribution, installed.version):
                yield _replacing(bad, installed, problem)
    for pin in problem.project.pins:
        for plan in islice(sound(with_release(pin.distribution, pin.version, problem), problem), 1):
            text = f"{plan.text} That was advised for the same error before, and then worked."
            yield replace(plan, text=text)


def _replacing(bad: BadRelease, installed: Installed, problem: Problem) -> Plan:
    """The maintainers' word holds even where the builds show no fault, or are not known."""
    name, search = installed.distribution, problem.search
    text = f"The maintainers have marked {title_of(name)} {installed.version} as a bad release."
    text = f"{text} {bad.reason or ''}".strip()
    if plan := next(
        sound(with_release(name, bad.replacement, problem, at_any_cost=True), problem), None
    ):
        return replace(plan, text=text)
    build = installed_build(
        problem.catalogue,
        replace(installed, version=bad.replacement, requires=None, wheel=None),
        problem.platform,
    )
    if change := search.choosing(build) if search and build.depth > Depth.NAME else None:
        return plan_of(change, text, problem)
    return Plan(text, (Install((Requirement(name, f"=={bad.replacement}"),)),))


def _own_fixes(problem: Problem) -> Iterator[Plan]:
    symbol, environment = problem.evidence.symbol, problem.environment
    names = (symbol.name, symbol.readable, symbol.qualified_name) if symbol else ()
    for fix in problem.project.fixes:
        applies = fix.applies_to(problem.distribution, names, environment.version_of)
        if (
            fix.cause is problem.cause
            and fix.system in (None, environment.platform.system)
            and applies
            and (filled := fix.filled(_placeholders(problem)))
        ):
            text, command = filled
            yield Plan(text, (Run(command, is_verbatim=True),) if command else ())


def _placeholders(problem: Problem) -> dict[Placeholder, str | None]:
    torch, build = problem.environment.version_of("torch"), problem.released("torch")
    return {
        Placeholder.PACKAGE: problem.distribution,
        Placeholder.PACKAGE_VERSION: problem.version,
        Placeholder.TORCH: torch,
        Placeholder.TORCH_MINOR: torch and minor_text(torch),
        Placeholder.FLAVOUR: str(build.variant) if build and build.variant else None,
        Placeholder.TENSORFLOW: problem.environment.version_of("tensorflow"),
        Placeholder.PYTHON: problem.python,
    }
