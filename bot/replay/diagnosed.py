"""What the summary and the page keep of each diagnosed issue, and their words for it."""

import re
from datetime import date, timedelta
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from packaging.utils import canonicalize_name

from bot.sources import PastIssue
from bot.threads.thread import Thread
from classifier.reading.search import passes_screen
from classifier.values.diagnosis import Certainty, Diagnosis
from classifier.values.environment import Gpu
from classifier.values.failure import Failure, Stage
from classifier.values.wording import printable, redacted
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import (
    FailureKind,
    FileProblem,
    GpuCode,
    GpuProblem,
    MachineNeed,
    Requires,
    VersionCheck,
)

LONGEST_NAME = 300
MOST_ERROR_LINES = 3

AMD_GPU = "code for an AMD GPU"
_ANY_GPU = ("code for the GPU", AMD_GPU)
_NEEDS: dict[GpuProblem | FileProblem, str] = {
    GpuProblem.PTX_TOO_NEW: "a newer driver",
    GpuProblem.DRIVER_TOO_OLD: "a newer driver",
    GpuProblem.DRIVER_MISMATCH: "a matching driver library",
    FileProblem.OTHER_PLATFORM: "a build for the platform",
    FileProblem.STATIC_TLS: "room for static TLS",
    FileProblem.EXECUTABLE_STACK: "an executable stack",
    FileProblem.INSTRUCTION: "an instruction of the processor",
    FileProblem.SIGNATURE: "a signature that the system accepts",
}

EXPLANATIONS: dict[Cause | FailureKind, str] = {
    Cause.FRAMEWORK_VERSION: "It was built for another release of its host.",
    Cause.CXX11_ABI: "The two sides were compiled with different C++ string types.",
    Cause.IMPORT_ORDER: "The right library is there, but was not loaded first.",
    Cause.BUILD_VARIANT: "The release is right, but not its flavour, such as CPU or GPU.",
    Cause.CUDA_TOOLKIT: "It was compiled with one CUDA and runs with another.",
    Cause.GPU_DRIVER: "The NVIDIA driver is too old, or a stub was loaded.",
    Cause.SHADOWED_LIBRARY: "A wrong copy of a library is found before the right one.",
    Cause.DEPENDENCY_VERSION: "A compiled dependency is too old or too new.",
    Cause.PYTHON_VERSION: "It was built for another Python.",
    Cause.SYSTEM_RUNTIME: "The system or its C or C++ runtime is not the build's.",
    Cause.MISSING_LINK: "The build left out a source file or a library.",
    Cause.MISSING_LIBRARY: "A library that it needs is not installed.",
    Cause.LIBRARY_PATH: "The library is installed, but off the search path.",
    Cause.GPU_ARCHITECTURE: "The build has no code for the reporter's GPU.",
    Cause.CPU_ARCHITECTURE: "It was built for another processor or system.",
    FailureKind.SYMBOL: "A function or a symbol version was not found.",
    FailureKind.LIBRARY: "A whole shared library was not found.",
    FailureKind.VERSION_CHECK: "A package refused what it runs beside.",
    FailureKind.GPU_CODE: "The GPU or its driver could not run a kernel.",
    FailureKind.ARCHITECTURE: "The loader refused the file itself.",
}


class Response(StrEnum):
    """What the bot's first comment gives."""

    FIX = "A specific fix"
    QUESTION = "A question"
    WORDS = "Advice with no command"
    NOTHING = "Nothing"


class LaterWrite(Struct, frozen=True):
    """An edit of one of the bot's comments, a reply, or an answer to a commenter."""

    after_comment: int
    is_edit: bool
    comment: str
    is_for_reporter: bool

    @property
    def action(self) -> str:
        """It completes the words "The bot would"."""
        if self.is_for_reporter:
            return "edit its comment" if self.is_edit else "add a comment"
        return "edit its answer to a commenter" if self.is_edit else "answer a commenter"


class Writes(Struct, frozen=True):
    """What the bot would have written on one thread."""

    comment: str = ""
    silence: str | None = None
    after_comment: int = 0
    is_for_reporter: bool = True
    """False where the reporter shows no failure, and the comment is for the first commenter."""
    updates: tuple[LaterWrite, ...] = ()
    commenters_answered: int = 0


class DiagnosedIssue(NamedTuple):
    """Every text in it is one printable line without tokens or home folders, but `writes`."""

    id: str
    title: str
    url: str
    repository: str
    filed: date | None
    cause: Cause
    certainty: Certainty
    kind: FailureKind
    stage: Stage
    need: str
    """What was missing, in a few words."""
    mangled: str
    error_lines: str
    package: str
    """What failed. It may be a program or a library, unless `is_python_package`."""
    is_python_package: bool
    is_built_locally: bool
    release: str
    host: str
    host_release: str
    broken_release: str
    """The repository and its tag, where the published file itself shows the failure."""
    unread: tuple[str, ...]
    """The packages whose published wheels a look-up would read."""
    is_timed: bool
    """Whether the source tells when somebody answered, or that nobody did."""
    wait: timedelta | None
    in_training_data: bool
    answer: Response
    writes: Writes
    outcome: tuple[Cause, ...]
    """The causes that the thread's end would accept, the best first."""

    @property
    def agrees(self) -> bool:
        return self.cause in self.outcome

    @property
    def group(self) -> str:
        """Issues that share this name are duplicates."""
        parts = (self.repository, self.package, self.need)
        return " · ".join(filter(None, parts)) if self.need not in ("", *_ANY_GPU) else ""


def diagnosed_issue(
    issue: PastIssue, diagnosis: Diagnosis, answer: Response, writes: Writes, cause: Cause | None
) -> DiagnosedIssue:
    """`cause` is the known one."""
    from classifier.evidence.subject import Location, location_of  # Most runs never need it.

    thread, failure, environment = issue.thread, diagnosis.failures[0], diagnosis.environment
    is_dated = thread.created_at and all(comment.created_at for comment in thread.comments)
    # The file in a link error is only a step of a build.
    package = (diagnosis.package if failure.stage is Stage.LINK else diagnosis.subject) or ""
    in_id = re.fullmatch(r"(.+)[#/]\d+", str(issue.id)[:LONGEST_NAME])
    repository = shown(thread.repository or (in_id[1] if in_id else None))
    broken = diagnosis.broken_release
    error_lines = filter(passes_screen, thread.body.splitlines())
    return DiagnosedIssue(
        id=shown(str(issue.id)),
        title=shown(thread.title),
        url=shown(thread.url),
        repository=repository,
        filed=thread.created_at.date() if thread.created_at else None,
        cause=diagnosis.cause,
        certainty=diagnosis.certainty,
        kind=failure.kind,
        stage=failure.stage,
        need=shown(_need(failure, environment.gpu)),
        mangled=shown(failure.symbol),
        error_lines=" ".join(map(shown, islice(error_lines, MOST_ERROR_LINES))),
        package=shown(package),
        is_python_package=bool(diagnosis.package) or "-packages" in (failure.needed_by or ""),
        is_built_locally=location_of(failure.needed_by or "") is Location.CHECKOUT,
        release=shown(environment.version_of(diagnosis.package or canonicalize_name(package))),
        host=shown(diagnosis.host),
        host_release=shown(environment.version_of(diagnosis.host)),
        broken_release=f"{repository} {shown(broken.tag)}" if broken else "",
        unread=tuple(map(shown, diagnosis.unread)),
        is_timed=bool(is_dated and issue.has_every_comment),
        wait=_first_answer(thread),
        in_training_data=diagnosis.in_training_data,
        answer=answer,
        writes=writes,
        outcome=(cause, *issue.also) if cause else (),
    )


def shown(text: str | None) -> str:
    """A stranger's text as replay may show it. It is cut last, so that no half of a token stays."""
    return printable(redacted((text or "")[: 4 * LONGEST_NAME]))[:LONGEST_NAME]


def response_in(diagnosis: Diagnosis) -> Response:
    only_a_guess = diagnosis.certainty is Certainty.UNSURE and diagnosis.questions
    fix = next(iter(diagnosis.fixes), None)
    if fix and (fix.is_checked or ((fix.command or fix.names_builds) and not only_a_guess)):
        return Response.FIX
    return Response.QUESTION if diagnosis.questions else Response.WORDS


def _need(failure: Failure, gpu: Gpu | None) -> str | None:
    match failure.need:
        case VersionCheck(operator=str(operator)):
            return operator
        case VersionCheck(guarded=guarded, built_for=str(version), library=library):
            return f"{library or guarded} {version}"
        case Requires(package, specifier):
            return package + specifier
        case GpuCode(problem=GpuProblem.NO_KERNEL, architecture=stated, is_amd=is_amd):
            number = stated or (gpu and gpu.architecture)
            return f"code for sm_{number}" if number and not is_amd else _ANY_GPU[is_amd]
        case MachineNeed() | GpuCode():
            return _NEEDS.get(failure.need.problem)
    return failure.demangled or failure.version_tag or failure.library


def _first_answer(thread: Thread) -> timedelta | None:
    """How long it took until a person other than the reporter wrote."""
    for comment in thread.comments:
        is_answer = not comment.author.is_bot and comment.author.login != thread.author.login
        if is_answer and comment.created_at and thread.created_at:
            return max(comment.created_at - thread.created_at, timedelta())
    return None


def term(value: Cause | FailureKind) -> str:
    """Its name as a heading, such as "GPU driver"."""
    words = value.replace("_", " ").replace("cxx", "c++").capitalize()
    return re.sub(r"(?i)\b(?:abi|cuda|[cg]pu)\b", lambda word: word[0].upper(), words)
