"""Declared ranges on or from compiled packages that the installed releases are outside of."""

from collections.abc import Collection, Sequence

from classifier.doctor.checks.interfaces import generated_pins
from classifier.doctor.hosts import host_named
from classifier.doctor.installation.inventory import Pin
from classifier.doctor.installation.site import Site
from classifier.values.failure import Clue, Failure
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import Requires


def violated_pins(holders: Collection[str], site: Site) -> list[Pin]:
    """All that are declared, and those that the generated code of the `holders` implies."""
    declared = (
        pin
        for pin in site.inventory.pins
        if pin.found and not pin.is_met
        if any(each and each.is_compiled for each in map(site.inventory.package, pin.sides))
    )
    return [*declared, *generated_pins(holders, site)]


def with_ranges(failures: Sequence[Failure], holders: Sequence[str], site: Site) -> list[Failure]:
    """A range that explains why a file fails comes before it, and the holders' others after."""
    violated = violated_pins(holders, site)
    pairs = {(e.distribution, e.proof.provider_distribution) for e in failures if e.proof}
    # For a host, the imports say more than the range does.
    explaining = [pin for pin in violated if pin.sides in pairs and not host_named(pin.package)]
    broken = [pin for name in holders for pin in violated if pin.holder == name]
    # One range on a package is enough to move it, and its own ranges then change too.
    first = {pin.package: pin for pin in reversed([*explaining, *broken])}
    others = [pin for pin in broken if first[pin.package] is pin and pin.holder not in first]
    return [
        *(_failure(pin, site).with_facts(is_certain=True) for pin in explaining),
        *failures,
        *(_failure(pin, site) for pin in others or broken[:1] if pin not in explaining),
    ]


def _failure(pin: Pin, site: Site) -> Failure:
    place = next(iter(site.roots(pin.holder)), site.prefix)
    need = Requires(pin.package, pin.specifier)
    failure = Failure(need, str(place), shape="requirement", distribution=pin.holder)
    cause = Cause.FRAMEWORK_VERSION if host_named(pin.package) else Cause.DEPENDENCY_VERSION
    proved = failure.proved(cause, Clue.OUT_OF_RANGE, pin.found)
    return proved.with_facts(provider_distribution=pin.package, is_certain=False)
