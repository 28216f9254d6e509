"""Adds to the builds that were read what only their projects' own pages and scripts say.

PyTorch's peculiarities end here: its own index, and the runtime that it lends to its extensions.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from knowledge_base.records.gpus import level_of
from knowledge_base.records.packages import package_named
from knowledge_base.records.pytorch_index import pytorch_index_builds
from knowledge_base.records.release_wheels import is_for_a_nightly, release_wheels, with_true_abi
from knowledge_base.values.build import Build, Depth, Needs, Offers
from knowledge_base.values.need import Interface, Level
from knowledge_base.values.platform import LINUX_X86_64, Platform
from knowledge_base.values.specifiers import admits
from knowledge_base.values.variant import Hardware, Variant

TORCH = "torch"


def with_written_facts(build: Build) -> Build:
    """With its project's table of hosts, unless it pins its host itself."""
    if build.distribution == TORCH:
        return replace(build, offers=replace(build.offers, levels=_lent_levels(build, build)))
    if build.distribution.startswith("nvidia-") and not build.variant:
        return replace(build, variant=Variant.parse(build.distribution.rpartition("-")[2]))
    record = package_named(build.distribution)
    kinds = record.pytorch_index_hardware if record and not build.variant else ()
    if kinds and Hardware.CPU not in kinds:
        build = replace(build, variant=Variant(Hardware.CUDA))
    if record and record.host and "==" not in (build.pin_on(record.host) or ""):
        for releases, hosts in record.host_table.items():
            if admits(releases, build.version):
                return build.needing(levels=(*build.needs.levels, Level(record.host, hosts)))
    return build


def with_release_wheels(
    listed: Sequence[Build], distribution: str, platform: Platform
) -> tuple[Build, ...]:
    """The wheels on a project's GitHub releases: those that were listed, or else the written ones.

    A listing has every file, but only the written table knows a file's glibc and GPU code, and
    which files of a release were built against a nightly.
    """
    written = release_wheels(distribution) if platform == LINUX_X86_64 else ()
    if not listed:
        return written
    by_address = {build.url: build for build in written}
    return tuple(
        by_address.get(str(build.url).replace("%2B", "+")) or with_true_abi(build)
        for build in listed
        if not is_for_a_nightly(build)
    )


def in_variant(build: Build, variant: Variant, usual: Build | None) -> Build:
    """What is known of a release in a variant that was not read.

    `usual` is the release's Linux wheel from the default index.
    """
    if (
        build.variant
        and build.variant.is_like(variant)
        and build.variant.version >= variant.version[:1]
    ):
        return build
    listed = pytorch_index_builds(build.version, build.platform) if is_torch(build) else ()
    page = next((one for one in listed if one.variant == variant), None)
    needs = Needs(
        imports=tuple(replace(one, exported_by={}) for one in build.needs.imports),
        requires=tuple(one for one in build.needs.requires if not one.package.startswith("nvidia")),
        levels=tuple(one for one in build.needs.levels if one.key != Interface.GLIBCXX),
        gpu_code=page.needs.gpu_code if page else None,
    )
    other = Build(
        build.distribution,
        build.version,
        build.platform,
        build.pythons,
        variant,
        page.cxx_abi if page else None,
        depth=min(build.depth, Depth.METADATA),
        needs=needs,
    )
    return (
        replace(other, offers=Offers(levels=_lent_levels(other, usual)))
        if is_torch(build)
        else other
    )


def has_variants(build: Build) -> bool:
    record = package_named(build.distribution)
    return bool(record and record.name == build.distribution and record.is_on_pytorch_index)


def listed_variants(
    build: Build, host: Build | None, usual: Build | None, usual_host: Build | None
) -> list[Variant]:
    """The other pages of PyTorch's own index that have the release, from the newest CUDA down.

    `host` is None for PyTorch itself, and otherwise one that is not the default index's.
    """
    torch = build if is_torch(build) else host
    pages = pytorch_index_builds(torch.version, torch.platform) if torch else ()
    variants = [page.variant for page in reversed(pages) if page.variant]
    if is_torch(build):
        return [variant for variant in variants if variant != build.variant]
    # A release whose usual wheel is for the CPU goes with every variant of its host.
    is_neutral = usual and not (usual.variant and usual.variant.is_for_a_gpu)
    wanted = None if is_neutral or not host else host.variant
    has_a_page = wanted and (wanted in variants or not variants)
    # One with an open pin and a newer CUDA came with a later PyTorch, whose pages may be others.
    own, hosts = (one.variant.version if one and one.variant else () for one in (usual, usual_host))
    is_later = own > hosts and "==" not in (build.pin_on(TORCH) or "")
    if is_later and wanted and wanted.cuda_major and wanted.version < own:
        return []
    record = package_named(build.distribution)
    is_built = record and str(wanted).startswith(record.pytorch_index_hardware)
    return [wanted] if wanted and has_a_page and is_built else []


def is_torch(build: Build) -> bool:
    return build.distribution == TORCH


def _lent_levels(torch: Build, usual: Build | None) -> dict[str, str]:
    """The CUDA and cuDNN that it loads, which the rest of the process then finds."""
    if not (torch.variant and torch.variant.cuda_major):
        return torch.offers.levels
    levels = filter(None, (level_of(one.name or "") for one in (usual or torch).needs.libraries))
    lent = {level.key: level.specifier.strip("=.*") for level in levels}
    return {**torch.offers.levels, **lent, Interface.CUDA: torch.variant.release}
