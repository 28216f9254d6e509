"""One repair for everything that the doctor found."""

from collections.abc import Sequence

from classifier.values.diagnosis import Diagnosis, Fix
from classifier.values.plan import Install, InstallNative, Rebuild, Remove, Step


def combined_fixes(diagnoses: Sequence[Diagnosis]) -> tuple[Fix, ...]:
    """A fix that changes a host comes first, since it takes the host's other extensions along."""
    firsts = dict.fromkeys(diagnosis.fixes[0] for diagnosis in diagnoses if diagnosis.fixes)
    moves_host = [fix for fix in firsts if fix.moves_host][:1]
    fixes, changed = [], set[str]()
    for fix in dict.fromkeys((*moves_host, *firsts)):
        # What was solved against the old host no longer holds. The next look plans it anew.
        is_outdated = moves_host and fix not in moves_host and fix.is_checked
        if not is_outdated and changed.isdisjoint(names := _changed_by(fix.steps)):
            fixes.append(fix)
            changed.update(names)
    return tuple(fixes)


def merged_fix(diagnoses: Sequence[Diagnosis]) -> Fix:
    """The repair as one fix, for a comment."""
    fixes = combined_fixes(diagnoses)
    names = dict.fromkeys(name for fix in fixes for name in fix.checked_with)
    return Fix(
        " ".join(fix.text for fix in fixes),
        "\n".join(fix.command for fix in fixes if fix.command) or None,
        tuple(names) if all(fix.is_checked for fix in fixes) else (),
        all(fix.names_builds for fix in fixes),
    )


def _changed_by(steps: Sequence[Step]) -> list[str]:
    names = []
    for step in steps:
        if isinstance(step, Install):
            names += [requirement.distribution for requirement in step.requirements]
        elif isinstance(step, Rebuild) and step.requirement:
            names.append(step.requirement.distribution)
        elif isinstance(step, Remove):
            names += step.distributions
        elif isinstance(step, InstallNative):
            names += step.packages
    return names
