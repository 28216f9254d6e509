"""Holds compiled packages against their own metadata: the declared ranges, and the files."""

from collections.abc import Collection, Iterator, Sequence

from classifier.doctor.checks.interfaces import generated_pins
from classifier.doctor.hosts import host_named
from classifier.doctor.installation.inventory import Pin
from classifier.doctor.installation.site import Site
from classifier.values.failure import Clue, Failure
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import LibraryNeed, Requires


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


def lost_files(holders: Collection[str], site: Site) -> Iterator[Failure]:
    """For each distribution, a library that was cut short, or deleted along with its package.

    Single files are often deleted on purpose, to make an image smaller."""
    for name in filter(site.distributions.__contains__, holders):
        distribution = site.distributions[name]
        # Other packagers rename and drop files after the record was written.
        is_true = distribution.is_pips and not site.inventory.is_condas(distribution)
        for path in distribution.libraries if is_true else ():
            top = site.package_of(path).root
            if path.is_file():
                is_short = path.stat().st_size < (distribution.recorded_size(path) or 0)
                is_lost = is_short and not any(site.objects.readable([path]))
            else:
                start = top / "__init__.py"
                is_lost = top == path or bool(
                    distribution.recorded_size(start) and not start.exists()
                )
            if is_lost:
                failure = Failure(LibraryNeed(path.name), str(top), distribution=name)
                proved = failure.proved(Cause.MISSING_LIBRARY, Clue.LOST_FILE)
                yield proved.with_facts(provider_distribution=name, is_certain=False)
                break


def _failure(pin: Pin, site: Site) -> Failure:
    place = next(iter(site.roots(pin.holder)), site.prefix)
    need = Requires(pin.package, pin.specifier)
    failure = Failure(need, str(place), shape="requirement", distribution=pin.holder)
    cause = Cause.FRAMEWORK_VERSION if host_named(pin.package) else Cause.DEPENDENCY_VERSION
    proved = failure.proved(cause, Clue.OUT_OF_RANGE, pin.found)
    return proved.with_facts(provider_distribution=pin.package, is_certain=False)
