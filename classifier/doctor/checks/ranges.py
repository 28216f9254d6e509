"""Declared ranges on or from compiled packages that the installed releases are outside of."""

from collections.abc import Iterable, Sequence

from classifier.doctor.hosts import host_named
from classifier.doctor.installation.inventory import Inventory, Pin
from classifier.doctor.installation.site import Site
from classifier.values.failure import Clue, Failure
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import Requires


def violated_pins(inventory: Inventory) -> list[Pin]:
    return [
        pin
        for pin in inventory.pins
        if pin.found and not pin.is_met
        if any(each and each.is_compiled for each in map(inventory.package, pin.sides))
    ]


def with_ranges(failures: Sequence[Failure], named: Iterable[str], site: Site) -> list[Failure]:
    """A range that explains why a file fails comes before it. The other ranges of the `named`
    packages, and of what they require, come after."""
    violated = violated_pins(site.inventory)
    pairs = {(e.distribution, e.proof.provider_distribution) for e in failures if e.proof}
    # For a host, the imports say more than the range does.
    explaining = [pin for pin in violated if pin.sides in pairs and not host_named(pin.package)]
    holders = site.inventory.with_requirements(named)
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
    holder = site.distributions.get(pin.holder)
    place = next(iter(site.roots(holder)), holder.folder) if holder else site.prefix
    need = Requires(pin.package, pin.specifier)
    failure = Failure(need, str(place), shape="requirement", distribution=pin.holder)
    cause = Cause.FRAMEWORK_VERSION if host_named(pin.package) else Cause.DEPENDENCY_VERSION
    proved = failure.proved(cause, Clue.OUT_OF_RANGE, pin.found)
    return proved.with_facts(provider_distribution=pin.package, is_certain=False)
