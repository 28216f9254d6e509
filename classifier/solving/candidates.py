"""The builds that could take an installed one's place, from the least disturbing."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from knowledge_base.catalogue.builds.fit import Surroundings, is_made_for
from knowledge_base.records.packages import package_named
from knowledge_base.values.build import Answer, Build, Depth
from knowledge_base.values.platform import LINUX_X86_64
from knowledge_base.values.versions import minor_of, release_numbers, version_key

# A usual build needs no other index, which is worth a move of this many more series.
_USUAL_BUILDS_LEAD = 2


class Candidates(Struct, frozen=True):
    around: Surroundings
    is_allowed: Callable[[Build], bool]
    """Whether a build may be advised at all."""
    examine: Callable[[list[Build]], list[Build]] = list
    """Reads as many of the releases as are worth reading, and drops the rest."""
    is_release_known: bool = True
    """Where it is only assumed, another release's usual build is better than another variant."""

    def releases(self, present: Build, distribution: str | None = None) -> list[Build]:
        """Those that can be installed here, in version order."""
        name = distribution or present.distribution
        builds = self.around.source.builds(name, present.platform, present.origin)
        return list(filter(self.is_allowed, builds))

    def replacing(self, present: Build) -> Iterator[Build]:
        """For the same hardware as it or its host. An extension's must go with that host."""
        host = self.around.installed(present.host)
        kinds = {one.variant.hardware for one in (present, host) if one and one.variant}
        for distribution in self._distributions(present, host):
            releases = self.releases(present, distribution)
            # Another distribution of the project matters only where it is for other hardware.
            is_own = host or distribution == present.distribution
            usual = () if is_own else self.around.source.builds(distribution, LINUX_X86_64)
            if not (is_own or any(release.variant for release in usual)):
                continue
            releases = self.examine(nearest(releases, present.version))
            builds = self._beside(host, releases) if host else self._by_variant(present, releases)
            for build in builds:
                kind = build.variant.hardware if present.variant and build.variant else None
                if kind in (None, *kinds) and not is_same(build, present):
                    yield build

    def for_other_hardware(self, present: Build) -> Iterator[Build]:
        releases = nearest(self.releases(present), present.version)
        builds = chain.from_iterable((one, *self.around.source.variants(one)) for one in releases)
        own = present.variant and present.variant.hardware
        return (one for one in builds if own and one.variant and one.variant.hardware is not own)

    def _distributions(self, present: Build, host: Build | None) -> list[str]:
        """Its own, then its project's others; but first any that is named for the host's kind."""
        record = package_named(present.distribution)
        names = dict.fromkeys(
            (present.distribution, *(record.catalogued_distributions if record else ()))
        )
        named = f"{present.distribution}-{host.variant.hardware}" if host and host.variant else None
        return sorted(names, key=lambda name: name != named)

    def _by_variant(self, present: Build, releases: Sequence[Build]) -> Iterator[Build]:
        """Its release in any variant, then others in its variant, and then the nearest."""
        variants = self.around.source.variants
        others = [release for release in releases if release.version != present.version]
        is_usual = present.depth >= Depth.FILE_NAMES or not present.variant
        for release in releases[: len(releases) - len(others)]:
            yield release
            yield from variants(release) if self.is_release_known or not is_usual else ()
        for release in () if is_usual else others:
            yield from (b for b in (release, *variants(release)) if b.variant == present.variant)
        order = list(dict.fromkeys(series_of(release.version) for release in others))
        lag = _USUAL_BUILDS_LEAD if self.is_release_known else len(order)
        rest = (b for release in others for b in variants(release))
        ranked = heapq.merge(
            ((order.index(series_of(b.version)), b) for b in others),
            ((order.index(series_of(b.version)) + lag, b) for b in rest),
            key=lambda pair: pair[0],
        )
        yield from (b for _, b in ranked if is_usual or b.variant != present.variant)

    def _beside(self, host: Build, releases: Sequence[Build]) -> Iterator[Build]:
        """Those that were made for the host, then those that merely load with it, or may."""
        later, loading, unjudged, series = [], [], [], minor_of(host.version)
        for release in releases if host.version else ():
            # There are thousands of files on release pages, so most are passed over by their names.
            if release.url and minor_of(release.built_for or host.version) != series:
                continue
            for build in (*self.around.source.variants(release, host), release):
                answer = self.around.goes_with(build, host)
                if answer is Answer.UNKNOWN and is_beyond_judging(build):
                    unjudged.append(build)
                if answer is not Answer.YES:
                    continue
                if not is_made_for(build, host):
                    loading.append(build)
                elif _may_be_for_a_later(build, host):
                    later.append(build)
                else:
                    yield build
        yield from later
        loading = _likeliest_first(loading, host)
        yield from sorted(loading, key=lambda build: _may_be_for_a_later(build, host))
        yield from unjudged


def is_beyond_judging(build: Build) -> bool:
    """Whether its files were read, but its host's exports on that system never were."""
    return bool(build.files) and build.depth is Depth.BINARIES and build.loads_with is None


def is_same(build: Build, other: Build) -> bool:
    """Whether installing the one would bring the other again."""
    variants = build.variant, other.variant
    is_like = variants[0].is_like(variants[1]) if variants[0] and variants[1] else True
    is_known = other.depth > Depth.NAME or other.built_for
    return bool(is_known and is_like) and all(
        getattr(build, name) == getattr(other, name)
        for name in ("distribution", "version", "origin", "built_for", "cxx_abi")
    )


def nearest(builds: Sequence[Build], version: str | None) -> list[Build]:
    """The same release first, then series by series away from it, each with its last fix first.

    Without a version to start from, the newest comes first.
    """
    newest_first = sorted(builds, key=lambda build: version_key(build.version), reverse=True)
    if not version:
        return newest_first
    home = series_of(version)
    order = sorted({home, *(series_of(build.version) for build in builds)})
    places = {series: place for place, series in enumerate(order)}

    def distance(build: Build) -> tuple[bool, int]:
        return build.version != version, abs(places[series_of(build.version)] - places[home])

    return sorted(newest_first, key=distance)


@lru_cache(maxsize=2048)
def series_of(version: str) -> tuple[int, ...]:
    """`2.4` of 2.4.1, and `0.0.28` of 0.0.28.post1."""
    numbers = release_numbers(version)
    return numbers[: 3 if numbers[:2] == (0, 0) else 2]


def _may_be_for_a_later(build: Build, host: Build) -> bool:
    """A pin with no upper bound also admits the releases that were made for later hosts."""
    is_open = (build.pin_on(build.host) or "").startswith(">")
    variant = build.variant
    return bool(is_open and variant and variant.version and variant != host.variant)


def _likeliest_first(loading: list[Build], host: Build) -> list[Build]:
    """Several releases in a row often load with the same run of hosts, and declare none of them.

    The last of those was then built for the end of the run, and the first for its beginning.
    """
    run = loading[0].loads_with if loading else None
    alike = [build for build in loading if run and build.loads_with == run]
    alike.sort(key=lambda build: version_key(build.version))
    if run and minor_of(run[-1]) == minor_of(host.version):
        alike.reverse()
    elif not run or minor_of(run[0]) != minor_of(host.version):
        return loading
    return alike + [build for build in loading if build not in alike]
