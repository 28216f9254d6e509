"""What is known of the machine on which a failure happened. A field that is None is not known."""

from collections.abc import Collection, Mapping

from msgspec import Struct, field

from knowledge_base.records.packages import package_named
from knowledge_base.records.settings import Setting
from knowledge_base.values.build import Build, CxxAbi, Origin
from knowledge_base.values.platform import Libc, Platform, Processor, System

# Each key has the values that it can take, or None where it holds a version or a name.
MACHINE_FACTS: Mapping[str, Collection[str] | None] = {
    "python": None,
    "node": None,
    "php": None,
    "gcc": None,
    "glibc": None,
    "os": None,
    "system": tuple(System),
    "processor": tuple(Processor),
    "libc": tuple(Libc),
    "installer": ("pip", "uv", "uv-project", "poetry", "conda", "notebook"),
    "cuda": None,  # The toolkit's version, or failing that any CUDA that the report names.
    "cudnn": None,
    "rocm": None,
    "torch_cuda": None,  # The CUDA that torch was built with.
    "wheel_torch": None,  # The torch that an extension's wheel was built for.
    "driver": None,
    "driver_cuda": None,  # The newest CUDA that the driver runs.
    "gpu": None,
    "gpu_architecture": None,  # Such as 120 for sm_120.
    "ngc_image": None,
    "library_path": ("set", "empty"),
    "preload": ("set", "empty"),
    "loaded_library": ("shown", "none"),  # What `ldd` or `ldconfig` printed.
    "library_files": ("shown",),  # What any command printed, `find` and `ls` too.
}

# A package's name is the key of its version. These endings follow it, as in `torch_build`.
PACKAGE_FACTS: Mapping[str, Collection[str] | None] = {
    "distribution": None,
    "build": ("cpu", "rocm", "ngc", "nightly", "source", "vendor", "conda", "conda-forge"),
    "flavour": None,
    "abi": ("true", "false"),  # Whether it has the C++11 ABI.
    "wheel": None,  # The name of the file that it was installed from.
}


def is_package(name: str) -> bool:
    """Whether its version is a fact: it has a record, or it is OpenSSL or a wheel of NVIDIA's."""
    return name.startswith("nvidia-") or name == "openssl" or package_named(name) is not None


def package_in(key: str) -> str | None:
    """The package that a key is about. A canonical name has no underscore."""
    package, _, ending = key.partition("_")
    is_about_one = ending in PACKAGE_FACTS or (not ending and key not in MACHINE_FACTS)
    return package if is_about_one else None


def is_fact(key: str, value: str | None = None) -> bool:
    """Whether a report can give this key and, if `value` is given, that value for it."""
    if key in MACHINE_FACTS:
        values = MACHINE_FACTS[key]
    elif is_package(package_in(key) or ""):
        values = PACKAGE_FACTS.get(key.partition("_")[2])
    else:
        return False
    return value is None or values is None or value in values


class Fact(Struct, frozen=True):
    value: str
    source: str
    paths: tuple[str, ...] = ()
    """The folders or files behind the value. They are a stranger's text, and are not in JSON."""
    channel: str | None = None
    """For a package's version, the channel that `conda list` shows. It is a stranger's word."""


class Installed(Struct, frozen=True):
    """One installed distribution."""

    distribution: str
    """The very one that is installed, such as `tensorflow-cpu` or `mmcv-full`."""
    version: str | None = None
    """Without its local part: `2.6.0`, or `2.12.0.dev20260301`."""
    flavour: str | None = None
    """As in `Build`, where the version's local part or a tool's output gives it."""
    origin: Origin = Origin.INDEX
    channel: str | None = None
    """Its conda channel, where `conda list` shows one. It is a stranger's word."""
    cxx_abi: CxxAbi | None = None
    built_for: str | None = None
    """The host release in the name of the wheel that it was installed from."""
    requires: Mapping[str, str] | None = None
    """Its version specifiers by distribution, where its own metadata was read."""
    wheel: Build | None = None
    """What the name of its wheel says, where the report names the file."""
    ngc_image: str | None = None
    """The tag of the NGC image that it came with, such as `24.08`."""
    project: str | None = None
    """The local folder that it was built from. Only the doctor knows this and the next two."""
    is_editable: bool = False
    target: str | None = None
    """The folder on `PYTHONPATH` that it was put in with `--target`."""


class Gpu(Struct, frozen=True):
    name: str | None = None
    """As the knowledge base spells it, never as the reporter did."""
    architecture: int | None = None


class Environment(Struct, frozen=True):
    platform: Platform = field(default_factory=Platform)
    python: str | None = None
    setting: Setting = field(default_factory=Setting)
    installed: Mapping[str, Installed] = {}
    """By the name of the package's record, or else by the distribution's canonical name. That is
    then a stranger's word: at most 64 lower-case letters, digits and inner hyphens."""
    gpu: Gpu | None = None
    driver_cuda: str | None = None
    """The newest CUDA that the NVIDIA driver runs."""
    cuda_toolkit: str | None = None
    glibc: str | None = None
    operating_system: str | None = None
    """Such as `Ubuntu 22.04`, `Alpine` or `macOS 13`."""
    search_path: tuple[str, ...] | None = None
    """The folders of `LD_LIBRARY_PATH`. They are a stranger's text. Where only a command that
    extends the variable was shown, `$LD_LIBRARY_PATH` stands among them for the rest."""
    preload: tuple[str, ...] | None = None
    library_files: tuple[str, ...] = ()
    """Libraries that the report shows to exist, as `find`, `ls`, `ldconfig` or `ldd` list them.
    Each is a path, or a bare name where the folder is not shown. They are a stranger's text."""
    facts: Mapping[str, Fact] = {}
    """Each fact as it was read, with its source. Only known packages' versions are among them."""

    def version_of(self, package: str | None) -> str | None:
        installed = self.installed.get(package or "")
        return installed.version if installed else None
