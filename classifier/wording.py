"""Small pieces of the sentences in a diagnosis."""

import re
from collections.abc import Sequence

LONGEST_QUOTE = 300

_PRIVATE = re.compile(
    r"(?:/home|/Users|[A-Za-z]:[\\/]+Users)[\\/]+[^\\/\s]+"
    r"|\b(?:gh[pousr]_|github_pat_|hf_|sk-|xox[a-z]-|glpat-|pypi-)[\w.-]{20,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}"
)


def code(text: str) -> str:
    """A stranger's text as a code span that it cannot leave, without home folders and tokens."""
    inert = printable(redacted(text[: 4 * LONGEST_QUOTE])).replace("`", "'")
    # Markers in comments are HTML comments, and the Actions runner obeys "##[" anywhere in a log.
    inert = inert.replace("<!--", "<! --").replace("##[", "## [").strip()
    return f"`{inert[:LONGEST_QUOTE]}…`" if len(inert) > LONGEST_QUOTE else f"`{inert or '?'}`"


def printable(text: str) -> str:
    """One line, with no control character or direction mark for a terminal to obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def redacted(text: str) -> str:
    return _PRIVATE.sub(_stand_in, text)


def _stand_in(match: re.Match[str]) -> str:
    return "~" if "/" in match[0] or "\\" in match[0] else "[token]"


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"
