"""Tells a failure from its look-alikes: the words in another sense, and harmless warnings."""

import re

from classifier.diagnosis import Stage
from classifier.failures.messages import Message
from classifier.failures.names import is_mangled
from knowledge_base.families import family_of
from knowledge_base.symbols import parse_symbol

SHORT_REPORT = 3000
# The error that ends a run is looked for in this much of a report's end.
LONGEST_ENDING = 20_000

_OTHER_LANGUAGES = re.compile(
    r"\berror\W{1,3}(?:A\d{4}|E\d{4}|TS\d+)\b|\.(?:asm|s|inc|tex|lisp|clj|scm|el|cfg|y|bnf)\b[(:]"
    r"|assembl|sympy|intelephense|ticker",
    re.IGNORECASE,
)
_NATIVE_CONTEXT = re.compile(
    r"import|\.so\b|\.dylib|\.dll|\.node\b|dlopen|dyld|lookup error|\bload|\blink|\bld\b|librar"
    r"|\.o\b|\.text|\bbuil[dt]|compil|install|报错",
    re.IGNORECASE,
)
# Libraries that a program tries, reports and goes on without, each with the words by which a
# title or a later error would show that the reporter does mean it.
_OPTIONAL = (
    (r"Failed to load image Python extension|torchvision/image\.so", r"torchvision|image"),
    (r"libtensorflow_io", r"tensorflow.?io|\btfio|file ?system scheme"),
    (r"libbitsandbytes", r"bitsandbytes|bnb|[48].?bit"),
    (r"Skipping import of cpp extensions|torchao/", r"torchao"),
    (r"Disabling its usage", r"pyg.lib|torch.(?:scatter|sparse|cluster|spline)"),
    (r"xFormers can't load|WARNING.*xformers/", r"xformers|memory_efficient_attention"),
    (r"/gvfs/|/gio/modules/|/gtk-[\d.]+/.*modules/|/gdk-pixbuf", r"gvfs|\bgio\b"),
)
_DESKTOP_MODULES = _OPTIONAL[-1][0]
_ABOUT_THE_WARNING = r"|undefined|symbol|warning"
_ERROR_LINE = re.compile(
    r"^[\w.]*(?:Error|Exception)\b.*|Segmentation fault|core dumped|\bKilled\b", re.MULTILINE
)


def is_other_sense(message: Message, text: str, whole_report: str) -> bool:
    failure = message.failure
    if failure.shape not in ("loader", "dyld", "ld") or not failure.symbol:
        return False
    is_cpp = is_mangled(failure.symbol) or "::" in failure.symbol
    if is_cpp or failure.needed_by or failure.version_tag:
        return False
    if failure.stage is Stage.LOAD and _OTHER_LANGUAGES.search(_around(message, text)):
        return True
    if family_of(parse_symbol(failure.symbol), None).kind != "unknown":
        return False
    return not _NATIVE_CONTEXT.search(whole_report)


def is_harmless(message: Message, text: str, title: str) -> bool:
    """Whether this is an optional library's warning, in a report that is about something else."""
    lines = _around(message, text)
    for warning, topic in _OPTIONAL:
        if not re.search(warning, lines) or re.search(r"^\W*\w*(?:Import|OS)Error", lines, re.M):
            continue
        if re.search(topic + _ABOUT_THE_WARNING, title, re.IGNORECASE):
            return False
        ending = max(message.end, len(text) - LONGEST_ENDING)
        if errors := _ERROR_LINE.findall(text, ending):
            return not re.search(topic, errors[-1], re.IGNORECASE)
        return warning == _DESKTOP_MODULES or len(text) > SHORT_REPORT
    return False


def is_ldd_noise(message: Message) -> bool:
    """musl's ldd misses the interpreter's symbols in every extension, healthy or not."""
    failure = message.failure
    return failure.shape == "musl" and (failure.symbol or "").lstrip("_").startswith("Py")


def _around(message: Message, text: str) -> str:
    """The message's own line, and the line that follows."""
    start = max(
        text.rfind("\n", max(0, message.start - 1000), message.start) + 1, message.start - 1000
    )
    return "\n".join(text[start : message.end + 300].split("\n", 2)[:2])
