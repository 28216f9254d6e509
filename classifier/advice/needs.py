"""The sentences under a verdict, for the failures that are not about a symbol."""

from collections.abc import Iterator

from classifier.advice.titles import title_of
from classifier.solving.problem import Problem
from classifier.values.wording import code, listed
from knowledge_base.records.gpus import gpu_architecture
from knowledge_base.values.need import (
    FileProblem,
    GpuCode,
    GpuProblem,
    Guarded,
    LibraryNeed,
    MachineNeed,
    VersionCheck,
)

_CHECKS = {
    Guarded.NUMPY: "NumPy's binary interface is not the one that it was compiled with.",
    Guarded.NVCC: "PyTorch compiles extensions only with a CUDA of its own major version.",
    Guarded.NODE: "Each major release of Node.js, and of Electron, has its own addon interface.",
}
_SIDES_IN_THE_VERDICT = (Guarded.NVCC, Guarded.CUDA, Guarded.NUMPY)
_GPU_PROBLEMS = {
    GpuProblem.PTX_TOO_NEW: "Its kernels are PTX from a newer CUDA than the driver can compile.",
    GpuProblem.DRIVER_TOO_OLD: 'The "CUDA Version" in `nvidia-smi` is the newest that it runs.',
    GpuProblem.DRIVER_MISMATCH: "That happens when the driver is upgraded while it is loaded.",
}
_MESSAGES = {
    "dll_init": "Error 1114 is most often an old `msvcp140.dll`, not a missing file.",
    "compiled_module": "Python sees only the modules that were compiled for its own version.",
}
_FILE_PROBLEMS = {
    FileProblem.EXECUTABLE_STACK: "glibc has refused to load such a library since 2.41.",
    FileProblem.STATIC_TLS: "The loader has no thread-local storage left for it.",
}


def describe_need(problem: Problem, verdict: str) -> Iterator[str | None]:
    """What the message shows, short of what the verdict says already."""
    match need := problem.need:
        case LibraryNeed():
            yield from _library(need, problem, verdict)
        case VersionCheck():
            yield from _version_check(need, problem)
        case GpuCode(GpuProblem.NO_KERNEL):
            yield from _kernels(need, problem)
        case GpuCode():
            yield _GPU_PROBLEMS[need.problem]
        case MachineNeed():
            file = problem.evidence.failure.object
            is_refused = problem.evidence.failure.shape not in ("instruction", "node_platform")
            yield f"The system refuses {code(file)}." if file and is_refused else None
            yield _FILE_PROBLEMS.get(need.problem)


def _library(need: LibraryNeed, problem: Problem, verdict: str) -> Iterator[str]:
    library = problem.evidence.library
    owner = library and library.title
    if meaning := _MESSAGES.get(problem.evidence.failure.shape):
        yield meaning
    elif not need.name:
        yield "The message does not say which library is missing."
    elif need.or_its_dependency:
        yield f"{code(need.name)} did not load: it, or a library that it needs, is missing."
    elif code(need.name) not in verdict:
        origin = f", which is part of {owner}" if owner else ""
        yield f"The loader cannot find {code(need.name)}{origin}."
    elif owner:
        yield f"That is part of {owner}."
    if library and library.other_versions:
        yield f"The report shows {listed([code(name) for name in library.other_versions[:3]])}."


def _version_check(need: VersionCheck, problem: Problem) -> Iterator[str | None]:
    if need.operator:
        lacks_cuda = problem.evidence.failure.shape == "no_cuda_kernel"
        state = "has no CUDA kernel" if lacks_cuda else "was never registered"
        yield f"The operator {code(need.operator)} {state}."
    elif need.built_for and need.found and need.guarded not in _SIDES_IN_THE_VERDICT:
        yield f"Its own check expects {code(need.built_for)} and finds {code(need.found)}."
    yield _CHECKS.get(need.guarded)


def _kernels(need: GpuCode, problem: Problem) -> Iterator[str]:
    if not need.architecture:
        yield "GPU code is compiled for particular architectures, and none of them fits."
        return
    if (build := problem.build_without_code) and (gpu := build.needs.gpu_code):
        oldest, newest = min(gpu.machine_code), max(gpu.machine_code)
        title = title_of(build.distribution)
        yield f"That build of {title} has code from `sm_{oldest}` to `sm_{newest}`."
    if known := gpu_architecture(need.architecture):
        last = f", and {known.last_cuda} was the last to have it" if known.last_cuda else ""
        yield f"`sm_{need.architecture}` came with CUDA {known.first_cuda}{last}."
