"""Makes a `Build` from a wheel's name, its metadata and what its files say of the build."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from knowledge_base.catalogue.builder.compiled_facts import with_compiled_facts, with_file_names
from knowledge_base.catalogue.builder.contents import ArchiveContents
from knowledge_base.catalogue.builder.requirements import KnownBuilds, declared_requirements
from knowledge_base.catalogue.exports.layout import ReadBuild
from knowledge_base.records.packages import package_named
from knowledge_base.values.build import Build, Depth
from knowledge_base.values.need import Imports, LibraryNeed, Use
from knowledge_base.values.platform import System
from knowledge_base.values.variant import GpuSupport, Variant
from knowledge_base.values.versions import release_numbers

# These are the words of version.py, xformers' cpp_lib.json and TensorFlow's build_info.py.
STATED_FLAVOUR = re.compile(
    r"""(?:__version__ =|"torch":) ["'][\w.]+\+(cpu|xpu|cu\d+|rocm\d+\.\d+)"""
)
STATED_CUDA = re.compile(r"""\bcuda(?:_version\w*|: \w+\[str\])?(?: =|',|':) '(\d+)\.?(\d?)""")
STATED_NO_CUDA = re.compile(r"\bcuda(?:: \w+\[str\])? = None|'is_cuda_build'[,:] False")
STATED_CUDNN = re.compile(r"\bcudnn_version\w*(?: =|',|':) '(\d+)")
STATED_TARGETS = re.compile(r"'cuda_compute_capabilities'[,:] \[(.*?)\]")
STATED_HOST = re.compile(r'"torch": "(\d+\.\d+\.\d+)["+]')
# Before CUDA 12, the runtime's name had more than the major in it.
CUDART_NAMES = {f"cu10{minor}": f"libcudart.so.10.{minor}" for minor in range(3)} | {
    f"cu11{minor}": "libcudart.so.11.0" for minor in range(9)
}
ONE_SERIES = re.compile(r"(?:==|~=)(\d+\.\d+)\.[\d*]+|<(\d+\.\d+)(?:\.0)?,>=(\d+\.\d+)(?:\.\d+)?")


def describe(
    named: Build,
    contents: ArchiveContents,
    depth: Depth,
    known_builds: KnownBuilds,
    kept: Collection[str] | None = None,
) -> ReadBuild:
    """`named` is what the wheel's name and the package's record say, and `depth` how far it was
    read. With `kept`, only the requirements on those distributions are recorded."""
    texts = sorted(contents.texts.items())
    metadata = next((text for path, text in texts if path.endswith("METADATA")), "")
    declared = declared_requirements(metadata, named, known_builds)
    host_pin = next(
        (one.specifier for one in declared if one.package == one.extra == named.host), ""
    )
    requires = tuple(
        one
        for one in declared
        if (kept is None or one.package in kept)
        and (not one.extra or one.package.startswith(("nvidia-", f"{named.distribution}-")))
    )
    build = _built_for(named, named.built_for or _only_series(host_pin))
    build = replace(build.needing(requires=requires), depth=Depth.METADATA)
    if depth < Depth.FILE_NAMES:
        return ReadBuild(build)
    statements = "".join(text for path, text in texts if not path.endswith("METADATA"))
    build = with_file_names(_with_statements(build, statements), contents)
    if depth < Depth.BINARIES:
        return ReadBuild(build)
    return with_compiled_facts(build, contents, back_ends_of(build.distribution))


def back_ends_of(distribution: str) -> tuple[str, ...]:
    record = package_named(distribution)
    return record.catalogue.back_ends if record and record.catalogue else ()


def _built_for(build: Build, release: str | None) -> Build:
    host = build.host or "torch"
    return build.needing(imports=(Imports(host, release),)) if release else build


def _only_series(specifier: str) -> str | None:
    """`2.16` for `<2.17.0,>=2.16.0`."""
    if not (found := ONE_SERIES.fullmatch(specifier)):
        return None
    if found[1]:
        return found[1]
    major, minor = release_numbers(found[3])
    return found[3] if release_numbers(found[2]) == (major, minor + 1) else None


def _with_statements(build: Build, text: str) -> Build:
    label = "cpu" if STATED_NO_CUDA.search(text) else None
    if stated := STATED_FLAVOUR.search(text):
        label = stated[1]
    elif stated := STATED_CUDA.search(text):
        label = f"cu{stated[1]}{stated[2]}"
    host, variant = STATED_HOST.search(text), Variant.parse(label) or build.variant
    build = replace(_built_for(build, host and host[1]), variant=variant)
    cudnn = STATED_CUDNN.search(text)
    if not (variant and cudnn and build.platform.system is System.LINUX):
        return build
    # TensorFlow puts the names of NVIDIA's libraries together from these numbers when it runs.
    # Its `compute_80` means both machine code and PTX.
    targets = re.findall(r"(sm|compute)_(\d+)", "".join(STATED_TARGETS.findall(text)))
    cudart = CUDART_NAMES.get(str(variant), f"libcudart.so.{variant.cuda_major}")
    gpu = GpuSupport(
        tuple(sorted({int(number) for _, number in targets})),
        tuple(int(number) for kind, number in targets if kind == "compute"),
    )
    opened = (LibraryNeed(name, use=Use.RUN) for name in (cudart, f"libcudnn.so.{cudnn[1]}"))
    return build.needing(libraries=tuple(opened), gpu_code=gpu if targets else None)
