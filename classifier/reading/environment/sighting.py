"""One place where a report gives a fact, and how far that place is to be trusted.

A sentence may speak of the reporter's own machine, or of a manual, a wish or another's.
"""

import re
from enum import IntEnum
from typing import NamedTuple

from classifier.reading.text import line_above, line_before

# Bounded, and of a small alphabet, since versions are quoted in the comment.
VERSION = r"\d{1,4}(?:\.\d{1,4}){1,3}(?:-?(?:a|b|rc)\d{1,2}|\.(?:post|dev)\d{1,8}){0,2}"
BUILD_TAG = r"(?:\+(?!cuda|whl)[a-z0-9]{1,40}(?:\.(?!whl|html|zip|tar)[a-z0-9]{1,30}){0,5})?"

# A sentence's beginning is read as far back as this.
LONGEST_LEAD = 120

# Each holds over the next few words of its sentence.
_NOT_THE_REPORTERS_OWN = re.compile(
    r"\b(?:(?<!as the )(?:docs?|documentation|readme|guide)"
    r"(?: \w+)? (?:says?|lists?|states?|asks?|uses?)"
    r"|requires?|requirements? (?:is|are)|has requirement|recommend\w*"
    r"|tested (?:on|with)|supports|needs?"
    r"|(?<!not )(?:fine|works?|worked|working|ok|green) (?:on|with|under|in|for)"
    r"|earlier|previously|i had|also tried|(?:an ?)?other (?:env|machine|computer)\w*"
    r"|should(?! be (?:fine|ok|right|correct))|would|could|can i|do i|maybe"
    r"|colleague|co-?worker|friend|someone"
    r"|different env\w*|e\.g\.|built for|than|nvidia-smi|nvidia(?=: \d)|driver(?= version)"
    r"|uninstall\w*|existing installation|trained with"
    r"|checkpoint's|used to compile|depends on|above|at least)"
    r"\b(?:[^.\n;)]|\.\w){0,50}$"
)
_I_HAVE = (
    r"\bi(?:'?m| am) (?:now )?(?:on|using)|\b(?:i|you) (?:now )?(?:have|use)|\b(?:mine|yours) is"
    r"|\b(?:upgraded|downgraded|updated|switched|moved)(?: to)?|\bmachine has"
)
_CLAIM = re.compile(rf"(?:{_I_HAVE}) (?:\w+ )?$")
_NEW_CLAUSE = re.compile(rf"(?s:.*)(?:{_I_HAVE}|\bbut|\bnow)\b")


class Trust(IntEnum):
    HINT = 1
    """Part of another name, such as a folder's or a wheel's."""
    PROSE = 2
    CLAIMED = 3
    """Prose that says "I have"."""
    FORM = 4
    """A line of its own, as in an issue form."""
    LISTING = 5
    TOOL = 6
    RUNNING = 7
    """Printed by, or about, the very process that failed."""


class Sighting(NamedTuple):
    key: str
    value: str
    source: str
    trust: Trust
    distribution: str | None = None
    """For a package's version, the very distribution that is named with it."""
    paths: tuple[str, ...] = ()
    channel: str | None = None


def is_own(lead: str) -> bool:
    """`lead` is the lower-case line up to the thing that is named."""
    return not _NOT_THE_REPORTERS_OWN.search(_NEW_CLAUSE.sub("", lead[-LONGEST_LEAD:], count=1))


def is_under_own_heading(lowered: str, place: int) -> bool:
    """An indented line belongs to a line above it that ends in a colon."""
    heading = line_above(lowered, place) if line_before(lowered, place).startswith(" ") else ""
    return not heading.endswith(":") or is_own(heading)


def is_claimed(lead: str) -> bool:
    """Whether the reporter says outright that they have it."""
    return bool(_CLAIM.search(lead[-LONGEST_LEAD:]))
