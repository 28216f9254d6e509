"""Makes the typed environment from single facts, whether a report or the doctor gave them."""

import re
from collections.abc import Collection, Mapping

from classifier.reading.environment.mentions import from_no_index
from classifier.reading.environment.outputs import A_BUILDS_NAME
from classifier.reading.environment.setting import read_setting
from classifier.reading.platforms import processor_named
from classifier.values.environment import Environment, Fact, Gpu, Installed, is_fact, package_in
from classifier.values.failure import Failure
from knowledge_base.records.ngc import ngc_images
from knowledge_base.records.release_wheels import with_true_abi
from knowledge_base.values.build import Build, CxxAbi, Origin
from knowledge_base.values.platform import Libc, Platform, System
from knowledge_base.values.variant import Variant
from knowledge_base.values.wheel_name import build_named

Values = Mapping[str, str]

_ORIGINS = {origin.value: origin for origin in Origin} | {"conda-forge": Origin.CONDA}
_ABIS = {"true": CxxAbi.CXX11, "false": CxxAbi.OLD}
_SYSTEMS = {system.value: system for system in System}

_NGC_TAG = re.compile(r"[.+]nv(\d\d)\.(\d\d?)")

# What a version says of who built it. The first that is found decides.
_MARKS = (
    (
        re.compile(
            r"\+rocm[\d.]*\.(?:lw|git)|\+rocmsdk|\+cxx11\.abi|\+(?:hpu|dtk|das|metax|corex)"
        ),
        Origin.VENDOR,
    ),
    (re.compile(r"\.dev20\d{6}|\.dev[1-9]\d*$"), Origin.NIGHTLY),
    (re.compile(r"\da0|\.dev\d|\+(?:g|git)?[\da-f]{7}"), Origin.SOURCE),
)


def assemble_environment(
    facts: Mapping[str, Fact],
    failure: Failure | None,
    own_packages: Collection[str] = (),
    lowered: str = "",
) -> Environment:
    """Any package becomes installed, but only a known one's version stays among the facts."""
    values = {key: fact.value for key, fact in facts.items()}
    paths = {key: fact.paths for key, fact in facts.items()}
    is_toolkit = "cuda" in facts and facts["cuda"].source != A_BUILDS_NAME
    platform = (failure.platform if failure else Platform()).completed_by(_platform(values))
    return Environment(
        platform=platform,
        python=values.get("python"),
        setting=read_setting(
            failure,
            {**values, "system": platform.system or "", "libc": platform.libc or ""},
            lowered,
        ),
        installed={name: _installed(name, values, facts.get(name)) for name in _packages(facts)}
        | {
            name: Installed(name, values.get(name), origin=Origin.SOURCE)
            for name in from_no_index(lowered)
        },
        gpu=_gpu(values),
        driver_cuda=values.get("driver_cuda"),
        cuda_toolkit=values["cuda"] if is_toolkit else None,
        glibc=values.get("glibc"),
        operating_system=values.get("os"),
        search_path=paths.get("library_path"),
        preload=paths.get("preload"),
        library_files=paths.get("library_files", ()),
        facts={key: fact for key, fact in facts.items() if is_fact(key) or key in own_packages},
    )


def _platform(values: Values) -> Platform:
    name = values.get("os", "").partition(" ")[0].lower()
    system = _SYSTEMS.get(values.get("system", name), System.LINUX if name else None)
    is_musl = values.get("libc") == Libc.MUSL or name == "alpine"
    return Platform(
        system, processor_named(values.get("processor", "")), Libc.MUSL if is_musl else None
    )


def _gpu(values: Values) -> Gpu | None:
    name, number = values.get("gpu"), values.get("gpu_architecture", "")
    architecture = int(number) if number.isdecimal() else None
    return Gpu(name, architecture) if name or architecture else None


def _packages(keys: Collection[str]) -> dict[str, None]:
    """Those of which anything is known, be it only a flavour or an origin."""
    names = ("torch" if key in ("ngc_image", "torch_cuda") else package_in(key) for key in keys)
    return dict.fromkeys(filter(None, names))


def _installed(name: str, values: Values, fact: Fact | None) -> Installed:
    channel = fact.channel if fact else None
    if fact and not is_fact(name) and "+" not in fact.value:
        origin = Origin.CONDA if channel else Origin.INDEX
        return Installed(name, fact.value, origin=origin, channel=channel)
    image = _ngc_image(values) if name == "torch" else None
    whole = values.get(name) or (ngc_images()[image].torch if image in ngc_images() else "")
    version = whole.partition("+")[0] or None
    wheel = _wheel(values.get(f"{name}_wheel", ""), version)
    # A version's local part says what the name of its wheel says.
    named = wheel or build_named(f"_-{whole}-py3-none-any.whl") or Build(name, "")
    build = values.get(f"{name}_build", "conda" if channel else "")
    return Installed(
        distribution=values.get(f"{name}_distribution", name),
        version=version,
        flavour=flavour_of(whole)
        or flavour_of(f"+{named.local_version}")
        or _stated_flavour(name, values),
        origin=Origin.NGC if image else _origin(whole, build),
        channel=channel,
        cxx_abi=_ABIS.get(values.get(f"{name}_abi", ""), named.cxx_abi),
        built_for=named.built_for,
        wheel=wheel,
        ngc_image=image,
    )


def _wheel(file_name: str, version: str | None) -> Build | None:
    """None also where another release was installed in the end."""
    build = build_named(file_name)
    return with_true_abi(build) if build and version in (None, build.version) else None


def _stated_flavour(name: str, values: Values) -> str | None:
    if values.get(f"{name}_build") == "cpu":
        return "cpu"
    cuda = values.get(f"{name}_cuda", "").split(".")[:2]
    return "cu" + "".join(cuda) if len(cuda) == 2 else values.get(f"{name}_flavour")


def _origin(version: str, build: str) -> Origin:
    stated, marked = _ORIGINS.get(build, Origin.INDEX), origin_of(version)
    if stated in (Origin.NGC, Origin.CONDA):
        return (marked or Origin.INDEX) if _is_replaced(version) else stated
    return marked or stated


def _ngc_image(values: Values) -> str | None:
    version = values.get("torch", "")
    return ngc_image_of(version) or (None if _is_replaced(version) else values.get("ngc_image"))


def _is_replaced(version: str) -> bool:
    """Whether pip has put an index's torch in the place of conda's or an NGC image's."""
    return flavour_of(version) is not None


def flavour_of(version: str) -> str | None:
    variant = Variant.parse(version.partition("+")[2])
    return str(variant) if variant else None


def origin_of(version: str) -> Origin | None:
    """None for a plain release, which an index and conda number alike."""
    if ngc_image_of(version):
        return Origin.NGC
    return next((origin for mark, origin in _MARKS if mark.search(version)), None)


def ngc_image_of(version: str) -> str | None:
    """Newer images put their tag in torch's version."""
    tag = _NGC_TAG.search(version)
    return f"{tag[1]}.{tag[2]:0>2}" if tag else None
