"""Settles on one value for each fact."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from classifier.reading.environment.assemble import flavour_of, origin_of
from classifier.reading.environment.files import read_files
from classifier.reading.environment.mentions import INSTALLERS_OUTPUT, read_mentions, read_variants
from classifier.reading.environment.outputs import A_BUILDS_NAME, read_gpu, read_outputs
from classifier.reading.environment.sighting import Sighting, Trust
from classifier.values.environment import Fact, package_in
from classifier.values.failure import Failure
from knowledge_base.records.gpus import cuda_of_driver
from knowledge_base.records.packages import record_name
from knowledge_base.values.need import GpuCode, VersionCheck
from knowledge_base.values.versions import release_numbers

Sightings = Mapping[str, Sighting]

_HIGHEST_PYTHON_MINOR = 20


def read_sightings(text: str, lowered: str, wanted: Collection[str]) -> Sightings:
    """The best sighting of each fact in one post. See `read_mentions` for `wanted`."""
    mentions = _since_last_install(read_mentions(lowered, wanted))
    others = (*read_variants(lowered), *read_files(text), *read_gpu(lowered))
    return _best(list(filter(_is_possible, (*read_outputs(lowered), *mentions, *others))))


def settle_facts(
    title: Sightings, body: Sightings, replies: Sequence[Sightings], failure: Failure | None
) -> dict[str, Fact]:
    """Within a post, tools and paths outrank prose. A later post can replace an earlier one."""
    # A library that a title names is the one that is missing.
    in_title = (sighting for key, sighting in title.items() if key != "library_files")
    chosen = _best([*in_title, *body.values()])
    for reply in replies:
        chosen = _updated(chosen, reply)
    for sighting in _shown_by(failure) if failure else ():
        if not (sighting.key in chosen and _refines(chosen[sighting.key], sighting)):
            chosen[sighting.key] = sighting
    for key in set(_overruled(chosen, failure)):
        del chosen[key]
    for sighting in list(_implied(chosen)):
        if sighting.key not in chosen or sighting.trust > chosen[sighting.key].trust:
            chosen[sighting.key] = sighting
    return {key: Fact(one.value, one.source, one.paths, one.channel) for key, one in chosen.items()}


def _is_possible(sighting: Sighting) -> bool:
    """A folder called `python383` is no Python 3.83."""
    return sighting.key != "python" or release_numbers(sighting.value)[1] <= _HIGHEST_PYTHON_MINOR


def _since_last_install(mentions: Iterable[Sighting]) -> Iterator[Sighting]:
    """An install replaces whatever was listed before it."""
    by_key: dict[str, list[Sighting]] = {}
    for mention in mentions:
        earlier = by_key.setdefault(mention.key, [])
        if mention.source == INSTALLERS_OUTPUT:
            earlier.clear()
        earlier.append(mention)
    return (mention for kept in by_key.values() for mention in kept)


def _best(sightings: Sequence[Sighting]) -> dict[str, Sighting]:
    """Of two that are trusted alike, the first counts, unless the other names a variant."""
    best: dict[str, Sighting] = {}
    ordered = sorted(sightings, key=lambda one: (-one.trust, one.distribution in (None, one.key)))
    for sighting in ordered:
        known = best.setdefault(sighting.key, sighting)
        if sighting.trust > Trust.HINT and _refines(sighting, known):
            best[sighting.key] = known = sighting._replace(trust=known.trust)
        if not known.distribution and known.value.startswith(sighting.value):
            best[sighting.key] = known._replace(distribution=sighting.distribution)
    return best


def _updated(earlier: Sightings, reply: Sightings) -> dict[str, Sighting]:
    """What was known of a package's build does not hold for its new version."""
    news = {
        key: _keeping_files(sighting, earlier.get(key))
        for key, sighting in reply.items()
        if key not in earlier or _replaces(sighting, earlier[key])
    }
    changed = {
        key
        for key in news.keys() & earlier.keys()
        if package_in(key) == key and not news[key].value.startswith(earlier[key].value)
    }
    kept = {key: one for key, one in earlier.items() if key.partition("_")[0] not in changed}
    return kept | news


def _replaces(later: Sighting, earlier: Sighting) -> bool:
    """A version that is only mentioned in passing does not overturn what a tool printed."""
    is_trusted = later.trust >= min(earlier.trust, Trust.CLAIMED)
    return later.source == INSTALLERS_OUTPUT or (is_trusted and not _refines(earlier, later))


def _refines(longer: Sighting, shorter: Sighting) -> bool:
    """As 3.10.12 does 3.10, 2.1.0+cu121 does 2.1.0, and `uv-project` does `uv`."""
    return longer.value.startswith((f"{shorter.value}.", f"{shorter.value}+", f"{shorter.value}-"))


def _keeping_files(later: Sighting, earlier: Sighting | None) -> Sighting:
    """A variable's new value replaces the old one, but a file that was shown is still there."""
    if later.key != "library_files" or earlier is None:
        return later
    return later._replace(paths=tuple(dict.fromkeys(earlier.paths + later.paths)))


def _shown_by(failure: Failure) -> Iterator[Sighting]:
    in_path = read_outputs((failure.needed_by or "").lower())
    yield from (one for one in in_path if one.trust is Trust.RUNNING and _is_possible(one))
    trust = Trust.LISTING if failure.shape == "conflict" else Trust.RUNNING
    for name, version in failure.versions:
        if package_in(name):
            yield Sighting(record_name(name), version, "the error", trust, name)
    if isinstance(failure.need, GpuCode) and (number := failure.need.architecture):
        yield Sighting("gpu_architecture", str(number), "the error", Trust.RUNNING)


def _overruled(chosen: Sightings, failure: Failure | None) -> Iterator[str]:
    """The keys whose sighting a better one of another fact contradicts."""
    for key, sighting in chosen.items():
        package = package_in(key) or key
        is_listed = package in chosen and chosen[package].trust >= Trust.LISTING
        # A listing has the very name, and a version with the marks of any build but conda's.
        is_hearsay = sighting.trust <= Trust.PROSE and sighting.value != "conda"
        if is_listed and is_hearsay:
            yield key
    if failure and isinstance(need := failure.need, VersionCheck) and need.built_for:
        # Its own check says what it was built for, and a remembered version can only contradict it.
        own = chosen.get(need.distribution or "")
        yield from [own.key] if own and own.trust <= Trust.FORM else []
    torch = chosen.get("torch")
    if torch and torch.trust >= Trust.LISTING and "a0" not in torch.value:
        # An NGC image's own torch is always a snapshot, so this one was installed over it.
        yield from (key for key, one in chosen.items() if key == "ngc_image" or one.value == "ngc")
    processor = chosen.get("processor")
    is_refused = failure and failure.shape == "other_platform"
    if is_refused and processor and processor.trust < Trust.TOOL:
        yield "processor"  # It may be the refused file's.


def _implied(chosen: Sightings) -> Iterator[Sighting]:
    for key, sighting in chosen.items():
        if (variant := sighting.distribution) and variant != key:
            yield Sighting(f"{key}_distribution", variant, sighting.source, sighting.trust)
    if torch := chosen.get("torch"):
        yield from _implied_by_torch(torch.value)
    if (driver := chosen.get("driver")) and (newest := cuda_of_driver(driver.value)):
        yield Sighting("driver_cuda", newest, "the driver's version", Trust.FORM)


def _implied_by_torch(version: str) -> Iterator[Sighting]:
    flavour = flavour_of(version) or ""
    if cuda := re.fullmatch(r"cu(\d\d?)(\d)", flavour):
        yield Sighting("torch_cuda", f"{cuda[1]}.{cuda[2]}", "torch's version", Trust.TOOL)
        yield Sighting("cuda", f"{cuda[1]}.{cuda[2]}", A_BUILDS_NAME, Trust.PROSE)
    hardware = re.match("rocm|cpu", flavour)
    if build := hardware[0] if hardware else origin_of(version):
        yield Sighting("torch_build", str(build), "torch's version", Trust.LISTING)
