"""Which build fails, where the message says only that one does not suit the hardware."""

from collections.abc import Sequence
from typing import TypeGuard

from msgspec.structs import replace

from classifier.evidence.evidence import Evidence
from classifier.solving.mismatch import Mismatch
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.values.build import Answer, Build, BuildNeed
from knowledge_base.values.need import Guarded, Level, VersionCheck
from knowledge_base.values.variant import GpuSupport, Hardware, Variant
from knowledge_base.values.versions import release_numbers


def is_about_hardware(need: BuildNeed | None) -> TypeGuard[GpuSupport | Level]:
    """Whether the failure says only that some build does not suit the card, driver or compiler."""
    return need == GpuSupport() or (isinstance(need, Level) and not need.specifier)


def unsuited_build(
    need: GpuSupport | Level,
    host_name: str,
    extension: Build | None,
    around: Surroundings,
    evidence: Evidence,
) -> Build:
    """The host where it does not suit the machine, since most kernels are its own.

    `extension` is the failing package, where that is not the host itself.
    """

    def suits(build: Build) -> Answer:
        including = around.including(build)
        return Mismatch(including, build, need).is_met_in(including)

    host = around.installed(host_name) or Build(host_name, "", evidence.platform)
    if not host.version:
        host = replace(host, variant=host.variant or _stated_variant(evidence))
    listed = evidence.environment.installed.get(host_name)
    is_flavour_open, lacks_code = not (listed and listed.flavour), need == GpuSupport()
    flavours = gpu_builds_for(host, around) if is_flavour_open and lacks_code else ()
    has_doubtful_flavour = any(suits(one) is not Answer.YES for one in flavours)
    if flavours and not has_doubtful_flavour:
        host = flavours[0]
    if suits(host) is Answer.NO:
        return host
    if has_doubtful_flavour or (is_flavour_open and evidence.failure.shape == "capability"):
        # The failure shows that it is not the usual build of its release.
        return Build(host.distribution, host.version, evidence.platform, origin=host.origin)
    return extension if extension and lacks_code else host


def gpu_builds_for(build: Build, around: Surroundings) -> Sequence[Build]:
    """Where this build is for the CPU, the release's CUDA builds, one of which reached the GPU."""
    is_for_the_cpu = build.variant and not build.variant.is_for_a_gpu
    variants = around.source.variants(build) if is_for_the_cpu else ()
    return [one for one in variants if one.variant and one.variant.cuda_major]


def _stated_variant(evidence: Evidence) -> Variant | None:
    """The CUDA that the message says the host was built with."""
    need = evidence.failure.need
    is_stated = isinstance(need, VersionCheck) and need.guarded is Guarded.NVCC
    numbers = release_numbers(getattr(need, "built_for", None) or "") if is_stated else ()
    return Variant(Hardware.CUDA, numbers[:2]) if numbers else None
