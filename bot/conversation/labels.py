"""Keeps the labels in step with the verdict, wherever no person has had a say."""

from collections.abc import Iterator

from bot.config.schema import NEEDS_INFORMATION, Config
from bot.conversation.actions import Action, AddLabels, RemoveLabel
from bot.conversation.notes import Verdict
from bot.thread import LabelEvent, Thread
from knowledge_base.causes import REPORT_CAUSES


def label_actions(
    thread: Thread, verdict: Verdict, config: Config, me: str | None
) -> Iterator[Action]:
    # A person's say on any cause settles the cause; "needs information" stands alone.
    groups = (
        (REPORT_CAUSES, verdict.cause),
        ((NEEDS_INFORMATION,), NEEDS_INFORMATION if verdict.asking and config.comments else None),
    )
    missing = []
    for keys, key in groups:
        names = config.label_set(keys)
        present = {name.casefold(): name for name in thread.labels if name.casefold() in names}
        events = [event for event in thread.label_events if event.label.casefold() in names]
        if _someone_had_a_say(events, set(present), me):
            continue
        wanted = config.label(key) if key else ""
        yield from (RemoveLabel(present[name]) for name in present if name != wanted.casefold())
        if wanted and wanted.casefold() not in present:
            missing.append(wanted)
    if missing:
        yield AddLabels(tuple(missing))


def own_label_events(thread: Thread, config: Config) -> list[LabelEvent]:
    """The events that are about one of the bot's labels, whoever caused them."""
    names = config.label_set()
    return [event for event in thread.label_events if event.label.casefold() in names]


def is_overruled(thread: Thread, verdict: Verdict, config: Config, me: str | None) -> bool:
    """Whether a person has labelled the issue with another cause."""
    return any(
        event.added
        and event.actor.login != me
        and event.label in thread.labels
        and config.cause_of_label(event.label) not in (None, verdict.cause)
        for event in thread.label_events
    )


def _someone_had_a_say(events: list[LabelEvent], present: set[str], me: str | None) -> bool:
    added = {event.label.casefold() for event in events if event.added}
    return any(event.actor.login != me for event in events) or not present <= added
