"""Holds the GPU code of a package against the cards and the driver of this machine."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from classifier.doctor.imports import LoadAttempt
from classifier.doctor.loader.search import output_of
from classifier.doctor.loader.shared_object import SharedObject
from classifier.values.failure import Clue, Failure
from knowledge_base.binaries.binary import section_of
from knowledge_base.binaries.gpu_code import gpu_support, gpu_targets
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import GpuCode, GpuProblem
from knowledge_base.values.versions import release_numbers

_RUNTIME = re.compile(r"(?:libcudart(?:-\w+)?\.so\.|cudart64_)(\d\d?)")


class NvidiaCards(Struct, frozen=True):
    architectures: tuple[int, ...]
    """One for each card, such as 120 for sm_120."""
    driver_cuda: str | None
    """The newest CUDA that the driver runs."""


def ask_nvidia_smi(variables: Mapping[str, str]) -> NvidiaCards | None:
    """None where there is no card, or no driver that answers."""
    if not (program := shutil.which("nvidia-smi", path=variables.get("PATH", ""))):
        return None
    capabilities = output_of(program, "--query-gpu=compute_cap", "--format=csv,noheader")
    if not (cards := re.findall(r"(?m)^(\d{1,2})\.(\d)$", capabilities)):
        return None
    cuda = re.search(r"CUDA Version *: *(\d{1,2}\.\d{1,2})", output_of(program))
    return NvidiaCards(tuple(int(major + minor) for major, minor in cards), cuda and cuda[1])


def with_gpu_code(attempts: Iterable[LoadAttempt]) -> dict[str, dict[Path, SharedObject]]:
    """The files that have any, by package: those that were tried, and the hosts that they load."""
    packages: dict[str, dict[Path, SharedObject]] = {}
    for attempt in attempts:
        # NVIDIA's own libraries are the choice of the host that requires them.
        wanted = {attempt.package.name, attempt.host and attempt.host.name} - {"nvidia"}
        for each in attempt.process.loaded:
            has_code = _gpu_code_size(each.library)
            if has_code and (package := attempt.site.package_of(each.path).name) in wanted:
                packages.setdefault(package, {})[each.path] = each.library
    return packages


def _gpu_code_size(library: SharedObject) -> int:
    return section_of(library.file, ".nv_fatbin", ".nv_fatb").size


def gpu_failures(files: Mapping[Path, SharedObject], cards: NvidiaCards) -> Iterator[Failure]:
    """`files` are those of one package that have GPU code."""
    largest = max(files, key=lambda path: _gpu_code_size(files[path]))
    runtime = next(filter(None, map(_RUNTIME.match, files[largest].file.needed)), None)
    if runtime and cards.driver_cuda and int(runtime[1]) > release_numbers(cards.driver_cuda)[0]:
        failure = Failure(GpuCode(GpuProblem.DRIVER_TOO_OLD, cuda=runtime[1]), str(largest))
        yield failure.proved(Cause.GPU_DRIVER, Clue.OLD_DRIVER, runtime[1])
    containers: Counter[str] = Counter()
    for path, library in files.items():
        with path.open("rb") as stream:
            containers += gpu_targets(stream, library.file)
    gpu = gpu_support(containers)
    if containers and not any(map(gpu.runs_on, cards.architectures)):
        built_for = tuple(sorted({*gpu.machine_code, *gpu.ptx}))
        need = GpuCode(architecture=cards.architectures[0], built_for=built_for)
        yield Failure(need, str(largest)).proved(Cause.GPU_ARCHITECTURE, Clue.NO_GPU_CODE)
