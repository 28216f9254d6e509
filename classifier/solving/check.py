"""The one check that every plan must pass, whether it was solved, written or confirmed."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum

from classifier.solving.feasible import has_form, was_tried
from classifier.solving.problem import Problem
from classifier.values.plan import AS_INSTALLED, Plan, Remove
from knowledge_base.records.packages import package_named
from knowledge_base.records.settings import Facility
from knowledge_base.values.build import Answer, Build, Origin
from knowledge_base.values.specifiers import admits


class Objection(StrEnum):
    HAS_NO_FORM = "it cannot be carried out in this setting"
    WAS_TRIED = "the reporter has tried it, or has it in place"
    REPLACES_SPECIAL_BUILD = "it could replace a build that the default index cannot give back"
    HAS_A_BAD_RELEASE = "it installs or keeps a release that is marked as bad"
    CONTRADICTS_EVIDENCE = "it would fail in the same way"
    BREAKS_A_PIN = "it breaks the requirement of another package"


def objection_to(plan: Plan, problem: Problem) -> Objection | None:
    return next((objection for objection, applies in _CHECKS if applies(plan, problem)), None)


def sound(plans: Iterable[Plan], problem: Problem) -> Iterator[Plan]:
    return (plan for plan in plans if objection_to(plan, problem) is None)


def _replaces_special_build(plan: Plan, problem: Problem) -> bool:
    """Such as conda's packages, and a host for other hardware than the default index's is for."""
    removed = {
        name for step in plan.steps if isinstance(step, Remove) for name in step.distributions
    }
    for step in plan.installs:
        for wanted in (one for one in step.requirements if one.distribution not in removed):
            installed, record = (
                problem.installation_of(wanted.distribution),
                package_named(wanted.distribution),
            )
            if installed and installed.origin is Origin.CONDA:
                return True
            name = record and (
                record.name if record.as_host else step.with_dependencies and record.host
            )
            if name and Facility.PUBLISHED_HOSTS in problem.environment.setting.lacks:
                return True
            host = problem.installation_of(name) if name else None
            is_solved = plan.builds or step.pytorch_index
            if host and (problem.must_keep(host) or (host.flavour == "cpu" and not is_solved)):
                return True
    return False


def _has_a_bad_release(plan: Plan, problem: Problem) -> bool:
    releases = [(one.distribution, one.version) for one in plan.requirements]
    if plan.builds and problem.search:
        mismatch, after = problem.search.mismatch, problem.around.including(*plan.builds)
        sides = (
            after.installed(one.distribution) for one in (mismatch.needer, mismatch.provider) if one
        )
        releases += ((one.distribution, one.version) for one in sides if one)
    return any(bad.covers(*release) for release in releases for bad in problem.project.bad_releases)


def _written_builds(plan: Plan, problem: Problem) -> list[Build]:
    """What the installer would pick for a written plan's ranges. The search checked its own."""
    is_open = any(wanted.specifier == AS_INSTALLED for wanted in plan.requirements)
    return [
        build
        for wanted in (() if plan.builds or is_open else plan.requirements)
        if wanted.specifier
        for releases in [problem.catalogue.builds(wanted.distribution, problem.platform)]
        for build in [
            one
            for one in releases
            if admits(wanted.specifier, one.version) and problem.can_install(one)
        ][-1:]
        if (present := problem.around.installed(build.distribution)) is None
        or present.version != build.version
    ]


def _contradicts_evidence(plan: Plan, problem: Problem) -> bool:
    builds, search = _written_builds(plan, problem), problem.search
    if not (builds and search):
        return False
    mismatch = search.mismatch
    sides = {one.distribution for one in (mismatch.needer, mismatch.provider) if one}
    is_about_it = any(build.distribution in sides for build in builds)
    return is_about_it and mismatch.is_met_in(mismatch.around.including(*builds)) is Answer.NO


def _breaks_a_pin(plan: Plan, problem: Problem) -> bool:
    builds = _written_builds(plan, problem)
    after = problem.around.including(*builds)
    return not all(after.admits(build) for build in builds)


def _may_break_an_unread_pin(plan: Plan, problem: Problem) -> bool:
    for wanted in plan.requirements:
        installed = problem.installation_of(wanted.distribution)
        kept = (AS_INSTALLED, f"=={installed and installed.version}")
        is_kept = wanted.specifier.partition("+")[0] in kept
        if not is_kept and problem.project.requires.may_forbid(wanted.distribution):
            return True
    return False


_CHECKS: tuple[tuple[Objection, Callable[[Plan, Problem], bool]], ...] = (
    (Objection.HAS_NO_FORM, lambda plan, problem: not has_form(plan, problem.environment)),
    (Objection.WAS_TRIED, lambda plan, problem: was_tried(plan, problem.evidence)),
    (Objection.REPLACES_SPECIAL_BUILD, _replaces_special_build),
    (Objection.HAS_A_BAD_RELEASE, _has_a_bad_release),
    (Objection.CONTRADICTS_EVIDENCE, _contradicts_evidence),
    (Objection.BREAKS_A_PIN, _breaks_a_pin),
    (Objection.BREAKS_A_PIN, _may_break_an_unread_pin),
)
