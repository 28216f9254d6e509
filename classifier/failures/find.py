"""Chooses, among all the messages of a report, the failures that its author is asking about."""

import re
from collections.abc import Sequence
from itertools import islice

from classifier.diagnosis import Failure, Stage
from classifier.failures.lookalikes import is_ldd_noise, is_other_sense
from classifier.failures.messages import Message, find_messages
from classifier.failures.names import read_name
from classifier.failures.warnings import is_harmless

MOST_FAILURES = 20

_TOLD_IN_PROSE = re.compile(
    r"(?<!had an )(?:undefined|missing|unresolved) (?:\w+ )?symbol|symbol (?:lookup error|not found)",
    re.IGNORECASE,
)
_ABOUT_LOADING = re.compile(
    r"ImportError|\bimport(?:ing)? (?:\w+ ){0,3}(?:fail|stop|die|give|raise|complain|crash|hit)"
    r"|(?:on|at|when|while|during|cannot|can't) import|\.so\b|\.node\b|dlopen|lookup error:",
    re.IGNORECASE,
)
_LOOSE_MANGLED_NAME = re.compile(r"(?<![\w(<])_?_Z[NTS\d]\w{6,}", re.ASCII)
_LOOSE_LIBRARY = re.compile(r"(?<![\w.+-])[\w.+-]{1,200}\.so\b(?:\.\d+)*", re.ASCII)
_SYMBOL_IN_TITLE = re.compile(r"(?<![\w.-])(\w*[a-z0-9]_\w+|_\w+) (?:is )?undefined", re.ASCII)


def find_failures(title: str, posts: Sequence[str]) -> tuple[Failure, ...]:
    """`posts` are the body and the replies. A newer error replaces an older one."""
    whole_report = "\n".join((title, *posts))
    ranked: list[Failure] = []
    saw_message = False
    for text in (*reversed(posts), title):
        messages = find_messages(text)
        saw_message |= bool(messages)
        wanted = [
            message
            for message in messages
            if not is_other_sense(message, text, whole_report)
            and not is_harmless(message, text, title)
        ]
        wanted.sort(key=lambda message: _demerits(message, title))
        ranked += (message.failure for message in wanted)
    if not saw_message:
        return _told_in_prose(title, whole_report)
    # A message without a name, such as Windows' error 127, only echoes one that has it.
    ranked.sort(key=lambda failure: failure.shape == "operator" or not _identity(failure))
    return _distinct(ranked)[:MOST_FAILURES]


def _demerits(message: Message, title: str) -> tuple[bool, ...]:
    failure = message.failure
    identity = _identity(failure)
    return (
        is_ldd_noise(message),
        failure.stage is Stage.LINK,
        not (identity and identity in title),
        failure.object is None,
    )


def _identity(failure: Failure) -> str:
    return (failure.symbol or failure.version_tag or "").lstrip("_")


def _distinct(failures: Sequence[Failure]) -> tuple[Failure, ...]:
    """One for each symbol. A name that is the start of another was cut off, as titles are."""
    kept: list[Failure] = []
    for failure in failures[: 10 * MOST_FAILURES]:
        identity = _identity(failure)
        for place, earlier in enumerate(kept):
            known = _identity(earlier)
            if known.startswith(identity):
                if known == identity and failure.object and not earlier.object:
                    kept[place] = failure
                break
        else:
            kept.append(failure)
    return tuple(kept)


def _told_in_prose(title: str, text: str) -> tuple[Failure, ...]:
    """A reporter who says "the import fails with an undefined symbol" and pastes no message."""
    loose = _LOOSE_MANGLED_NAME.search(text)
    for phrase in islice(_TOLD_IN_PROSE.finditer(text), MOST_FAILURES):
        nearby = text[max(0, phrase.start() - 150) : phrase.end() + 150]
        is_named = loose and (phrase.start() < len(title) or loose[0][:20] in nearby)
        if is_named or _ABOUT_LOADING.search(nearby):
            symbol = read_name(text, *loose.span())[0] if loose else None
            library = _LOOSE_LIBRARY.search(nearby)
            name = library[0] if library else None
            return (Failure(symbol, object=name, needed_by=name, shape="prose"),)
    named = _SYMBOL_IN_TITLE.search(title)
    if named and "import" in title.lower() and _LOOSE_LIBRARY.search(text):
        return (Failure(named[1], shape="prose"),)
    return ()
