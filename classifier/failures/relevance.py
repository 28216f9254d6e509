"""Tells a failure from its look-alikes: the words in another sense, and harmless warnings."""

import re

from classifier.diagnosis import Stage
from classifier.failures.messages import Message
from classifier.failures.names import is_mangled
from knowledge_base.families import family_of
from knowledge_base.symbols import parse_symbol

SHORT_REPORT = 3000
# A reporter says what a report is about in its title, or this near its beginning.
OPENING = 200
# The error that ends a run is looked for in this much of a report's end.
LONGEST_ENDING = 20_000

_OTHER_LANGUAGES = re.compile(
    r"\berror\W{1,3}(?:A\d{4}|E\d{4}|TS\d+)\b|\.(?:asm|s|inc|tex|lisp|clj|scm|el|cfg|y|bnf)\b[(:]"
    r"|assembl|sympy|intelephense|ticker",
    re.IGNORECASE,
)
_NATIVE_CONTEXT = re.compile(
    r"ImportError|\bimport \w|\.(?:so|dylib|dll|node|o|a|lib|text)\b|dlopen|dyld|lookup error"
    r"|\blink(?:er|ing|s|ed)?\b|\bld\b|collect2|shared (?:lib|obj)|\bg(?:cc|\+\+)|clang|cmake|xcode",
    re.IGNORECASE,
)
# Desktop programs print these on every start.
_DESKTOP_MODULES = (
    r"/gvfs/|/gio/modules/|/gtk-[\d.]+/.*modules/|/gdk-pixbuf|Gtk-WARNING|libva error"
    r"|gameoverlayrenderer"
)
# Libraries that a program tries, reports and goes on without, each with the words by which a
# title or a later error would show that the reporter does mean it.
_OPTIONAL = (
    (
        r"Failed to load image Python extension|torchvision/image\.so",
        r"torchvision|image(?:\.so| python| ext)",
    ),
    (r"libtensorflow_io", r"tensorflow.?io|\btfio|file ?system scheme"),
    (r"libbitsandbytes", r"bitsandbytes|bnb|[48].?bit"),
    (r"Skipping import of cpp extensions|torchao/", r"torchao"),
    (r"Disabling its usage", r"pyg.lib|torch.(?:scatter|sparse|cluster|spline)"),
    (r"xFormers can't load|WARNING.*xformers/", r"xformers|memory_efficient_attention"),
    (r"NCCL INFO", r"plugin"),
    (_DESKTOP_MODULES, r"gvfs|\bgio\b|gtk|vaapi|va-api|libva|overlay"),
)
_ABOUT_THE_WARNING = r"undefined|symbol|warning"
_VAGUE_TITLE = re.compile(r"import|install|start|extension|message|\bload", re.IGNORECASE)
_FATAL = re.compile(r"\W*\w*(?:Import|OS|Attribute)Error")
_WARNING = re.compile(r"warn|\(ignored\)", re.IGNORECASE)
# Errors that a library's failing to load does not lead to.
_UNRELATED_ERROR = re.compile(
    r"OutOfMemory|out of memory|FileNotFound|Permission|KeyError|Connection|Timeout|IndexError"
    r"|SyntaxError|JSONDecode|Unicode|ZeroDivision|IOException"
)
_DISMISSED = re.compile(
    r"(?:probably|likely|seems|is|are) (?:unrelated|harmless)|always been there|for years"
    r"|can be ignored|also in good runs|the real (?:problem|trouble|issue)"
)
_ERROR = re.compile(r"\w(?:Error|Exception)\b|(?:error|ERROR|Error):|Segmentation fault|Killed")


def is_other_sense(message: Message, text: str, whole_report: str) -> bool:
    failure = message.failure
    if failure.shape not in ("loader", "dyld", "ld") or not failure.symbol:
        return False
    is_cpp = is_mangled(failure.symbol) or "::" in failure.symbol
    if is_cpp or failure.object or failure.version_tag:
        return False
    if failure.stage is Stage.LOAD and _OTHER_LANGUAGES.search(_around(message, text)):
        return True
    names = (failure.symbol, failure.symbol.removeprefix("_"))
    if any(family_of(parse_symbol(name), None).kind != "unknown" for name in names):
        return False
    return not _NATIVE_CONTEXT.search(whole_report)


def is_harmless(message: Message, text: str, title: str) -> bool:
    """Whether this is only a warning, in a report that is about something else."""
    lines = _around(message, text)
    if _FATAL.match(lines) or re.search(_ABOUT_THE_WARNING, title, re.IGNORECASE):
        return False
    optional = next(((sign, topic) for sign, topic in _OPTIONAL if re.search(sign, lines)), None)
    if optional is None:
        is_dismissed = _DISMISSED.search(text, message.start, message.end + 500)
        is_warning = _WARNING.search(lines)
        return bool(
            is_dismissed or (is_warning and _UNRELATED_ERROR.search(_last_error(message, text)))
        )
    sign, topic = optional
    last_error = _last_error(message, text)
    opening = re.split(r"```|/|Warning|WARNING", text[: min(OPENING, message.start)])[0]
    if re.search(topic, f"{title} {opening} {last_error}", re.IGNORECASE):
        return False
    has_other_subject = len(title.split()) > 3 and not _VAGUE_TITLE.search(title)
    return (
        bool(last_error)
        or has_other_subject
        or sign == _DESKTOP_MODULES
        or len(text) > SHORT_REPORT
    )


def _last_error(message: Message, text: str) -> str:
    ending = text[max(message.end, len(text) - LONGEST_ENDING) :]
    return next((line for line in reversed(ending.split("\n")[1:]) if _ERROR.search(line)), "")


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
