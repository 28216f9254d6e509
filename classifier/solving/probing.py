"""Reads as few of a package's releases as will show the nearest one that repairs a mismatch."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

from classifier.solving.candidates import nearest, series_of
from classifier.solving.mismatch import Mismatch
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.records.gpus import level_of
from knowledge_base.values.build import Build, Depth
from knowledge_base.values.need import Level, LibraryNeed, Requires
from knowledge_base.values.platform import LINUX_X86_64

MOST_DESCRIBED = 40
MOST_OF_ITS_SERIES = 3


def examined(
    mismatch: Mismatch, present: Build, around: Surroundings, releases: list[Build]
) -> list[Build]:
    """Of the releases that could replace `present`, those that are worth trying, read as far as
    that takes. Metadata comes first, and then files. Both lists have the nearest first."""
    need, source, host = mismatch.need, around.source, around.installed(mismatch.needer.host)
    if present is host:
        return releases
    if on_pages := [one for one in releases if one.url]:
        # A file on a release page is known by its name, and cannot be read through the index.
        on_the_index = [one for one in releases if not one.url]
        return nearest(
            [*examined(mismatch, present, around, on_the_index), *on_pages], present.version
        )
    if present is mismatch.provider:
        admitted = [one for one in releases if around.admits(one, mismatch.needer)]
        if isinstance(need, Requires | Level):
            return admitted
        read = partial(source.read, depth=Depth.FILE_NAMES)
    else:
        nearer = source.read(releases[:MOST_DESCRIBED], Depth.METADATA)
        if present is not mismatch.needer or (host and _is_served_elsewhere(nearer, host, around)):
            return nearer
        if not present.host:  # An installer leaves a release that is there, whichever wheel it is.
            own = present.distribution, present.version
            nearer = [one for one in nearer if (one.distribution, one.version) != own]
        staying = (None, mismatch.provider, host)
        admitted = [
            one
            for one in nearer
            if not any(around.provider_of(n, one) in staying for n in mismatch.unmet(one, around))
        ]
        if not present.host and isinstance(need, Requires | None):
            return admitted
        read = partial(source.read, depth=Depth.BINARIES, file=mismatch.file)

    def passes(build: Build) -> bool:
        return mismatch.is_repaired_in(around.including(build))

    # A release usually needs one runtime on all systems, and the catalogue has read Linux's.
    is_a_runtime = isinstance(need, LibraryNeed) and level_of(need.name or "")
    twins = (
        source.builds(admitted[0].distribution, LINUX_X86_64) if is_a_runtime and admitted else ()
    )
    likely = {one.version for one in twins if one.depth is Depth.BINARIES and passes(one)}
    hinted = read([one for one in admitted if one.version in likely][:1])
    return hinted if any(map(passes, hinted)) else probed(admitted, present.version, read, passes)


def _is_served_elsewhere(releases: Sequence[Build], host: Build, around: Surroundings) -> bool:
    """Whether the builds for this host's hardware are on another index, which is never read."""
    usual = around.source.builds(host.distribution, host.platform)
    is_usual = any((one.version, one.variant) == (host.version, host.variant) for one in usual)
    variants = (one for release in releases for one in around.source.variants(release, host))
    return not is_usual and any(one.variant == host.variant for one in variants)


def probed(
    releases: Sequence[Build],
    home: str,
    read: Callable[[Sequence[Build]], list[Build]],
    passes: Callable[[Build], bool],
) -> list[Build]:
    """Those that were read on the way to the nearest that passes, in the order of `releases`.

    Beyond the series of `home`, each series is judged by its last release. Releases are not
    monotonic, so the caller still checks each.
    """
    results: dict[str, Build] = {}

    def any_passes(*builds: Build) -> bool:
        unread = [build for build in builds if build.version not in results]
        results.update((build.version, build) for build in read(unread))
        return any(passes(results[build.version]) for build in builds)

    own = series_of(home or "".join(build.version for build in releases[:1]))
    last = {series_of(build.version): build for build in reversed(releases)}
    later = [last[series] for series in sorted(last) if series > own]
    earlier = [last[series] for series in sorted(last, reverse=True) if series < own]
    siblings = [build for build in releases if series_of(build.version) == own]
    is_found, step = any_passes(*siblings[:MOST_OF_ITS_SERIES]), slice(0, 1)
    # Both sides are read at once, twice as far each time, and then the last step is halved.
    while not is_found and (sides := [side[step] for side in (later, earlier) if side[step]]):
        is_found, step = any_passes(*(side[-1] for side in sides)), slice(step.stop, 2 * step.stop)
        for side in sides:
            if any_passes(side[-1]):
                bisect_left(side, True, key=any_passes)
    return [results[build.version] for build in releases if build.version in results]
