"""Whether a wheel loads with all that its name and its requirements declare.

`named` is what the file's name says, and `found` is what its binaries show.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from classifier.doctor.examination import WheelProblem
from classifier.doctor.hosts import Host
from classifier.values.wording import code
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.records.pytorch_index import pytorch_index_builds
from knowledge_base.values.build import Answer, Build, CxxAbi, Needs
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import LibraryNeed, Use
from knowledge_base.values.specifiers import admits
from knowledge_base.values.versions import spans

_ABI_TITLES = {CxxAbi.OLD: "the old C++ ABI", CxxAbi.CXX11: "the C++11 ABI"}
_CUDA_RUNTIME = re.compile(r"libcudart\.so\.(\d+)")


def untrue_name(named: Build, found: Build) -> Iterator[WheelProblem]:
    if named.cxx_abi and found.cxx_abi and named.cxx_abi is not found.cxx_abi:
        said, used = _ABI_TITLES[named.cxx_abi], _ABI_TITLES[found.cxx_abi]
        yield WheelProblem(Cause.CXX11_ABI, f"The name says {said}, and the imports use {used}.")
    majors = _CUDA_RUNTIME.findall(" ".join(_loaded(found)))
    if majors and named.variant and str(named.variant.cuda_major) not in majors:
        reason = (
            f"The name says {code(str(named.variant))}, and the binaries need CUDA {majors[0]}."
        )
        yield WheelProblem(
            Cause.CUDA_TOOLKIT if named.variant.cuda_major else Cause.BUILD_VARIANT, reason
        )


def untrue_numpy(found: Build, requires: Mapping[str, str]) -> Iterator[WheelProblem]:
    if found.level("numpy") != "<2" or (accepted := requires.get("numpy")) is None:
        return
    releases = (each.version for each in shipped_catalogue().builds("numpy", found.platform))
    if any(admits(f">=2,{accepted}", release) for release in releases):
        yield WheelProblem(
            Cause.DEPENDENCY_VERSION,
            f"It was compiled with NumPy 1, and requires {code(f'numpy{accepted}')}, which accepts "
            "NumPy 2. Require `numpy<2`, or compile it with NumPy 2.",
        )


class HostFit:
    """The wheel against each of the host's releases that exists for its Python and processor."""

    def __init__(
        self,
        host: Host,
        named: Build,
        requires: Mapping[str, str],
        found: Build,
        variants: Sequence[Build],
    ) -> None:
        """Where the wheel chooses among `variants` of its files, one that loads is enough."""
        self.host = host
        required = next((requires[name] for name in host.distributions if name in requires), "")
        series = f"=={named.built_for}.*" if named.built_for and named.host == host.name else ""
        self.declared = SpecifierSet(required) & series
        """An installer picks by the requirement and a person by the name, so both narrow it."""
        whole = _answers(host, named, found)
        choices = [_answers(host, named, each) for each in variants] or [whole]
        self._known = [each for each, answer in whole.items() if answer is not Answer.UNKNOWN]
        self.fitting = tuple(
            each for each in self._known if any(one[each] is Answer.YES for one in choices)
        )

    @property
    def is_known(self) -> bool:
        """Whether the exports of any release that it declares were read."""
        return any(self.declared.filter(self._known))

    @property
    def described(self) -> str:
        if self.fitting:
            return self._describe(self.fitting)
        return "no indexed release" if self.is_known else "not known"

    def problems(self) -> Iterator[WheelProblem]:
        unfit = [each for each in self.declared.filter(self._known) if each not in self.fitting]
        if not unfit:
            return
        declares = f"declares no release of {self.host.title}"
        if self.declared:
            requirement = code(f"{self.host.name}{self.declared}")
            declares = f"declares {requirement}, which accepts {self._describe(unfit)}"
        remedy = f" Keep it within {code(self.host.name + self._bounds())}." if self.fitting else ""
        reason = f"It loads with {self.described}, and {declares}.{remedy}"
        yield WheelProblem(Cause.FRAMEWORK_VERSION, reason)

    def _describe(self, releases: Sequence[str]) -> str:
        return f"{self.host.title} {spans(releases, self._known)}"

    def _bounds(self) -> str:
        """A specifier for the newest unbroken run of releases that it loads with."""
        first = last = self._known.index(self.fitting[-1])
        while first and self._known[first - 1] in self.fitting:
            first -= 1
        upper = "".join(f",<{release}" for release in self._known[last + 1 : last + 2])
        return f">={self._known[first]}{upper}"


def _answers(host: Host, named: Build, found: Build) -> dict[str, Answer]:
    """Whether it loads, by the host's release."""
    # Each release has builds for several CUDA majors, and a wheel may have back ends for them.
    libraries = (name for name in _loaded(found) if not _CUDA_RUNTIME.match(name))
    imports = tuple(replace(one, built_for=None) for one in found.needs.imports)
    found = replace(found, needs=Needs(imports, libraries=tuple(map(LibraryNeed, libraries))))
    return {
        published.version: _loads(found, _as_meant(published, named, found))
        for published in shipped_catalogue().builds(host.name, found.platform)
        if set(published.pythons) & set(found.pythons)
    }


def _as_meant(published: Build, named: Build, found: Build) -> Build:
    """The build of that release which the wheel is for. Its name may ask for a C++11 one, as NGC
    and PyTorch's own index had before the default index did."""
    flavours = pytorch_index_builds(published.version, published.platform)
    abis = {named.cxx_abi, *(each.cxx_abi for each in flavours if each.variant == named.variant)}
    abi = CxxAbi.CXX11 if CxxAbi.CXX11 in abis else published.cxx_abi
    meant = shipped_catalogue().in_variant(published, found.variant) if found.variant else published
    return replace(meant, cxx_abi=abi)


def _loaded(build: Build) -> list[str]:
    return [need.name for need in build.needs.libraries if need.name and need.use is Use.LOAD]


def _loads(build: Build, host: Build) -> Answer:
    around = Surroundings.of(shipped_catalogue(), host)
    return Answer.NO if any(around.unmet(build)) else around.source.binds(build, host)
