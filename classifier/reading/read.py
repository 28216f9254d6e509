"""From a report's text to its failures and its environment."""

from collections.abc import Mapping, Sequence

from packaging.utils import canonicalize_name

from classifier.findings import DOCTOR_BLOCK
from classifier.reading.environment.assemble import assemble_environment
from classifier.reading.environment.facts import settle_facts
from classifier.reading.failures.complaint import complained_of
from classifier.reading.failures.find import find_failures, own_failure
from classifier.reading.paste import LONGEST_TEXT
from classifier.reading.post import Post, post_of
from classifier.values.environment import Fact
from classifier.values.failure import Failure
from classifier.values.reading import Reading
from classifier.values.report import Report
from knowledge_base.errors import InputError


def read_report(
    report: Report, own_packages: Sequence[str] = (), own_messages: Sequence[str] = ()
) -> Reading | None:
    """None where the report shows neither a failure nor a failed import.

    `own_packages` have versions worth reading in prose, too. `own_messages` are those of
    `Project.messages`.
    """
    texts = (report.title, report.body, *report.replies)
    if sum(map(len, texts)) > LONGEST_TEXT:
        raise InputError(
            f"The report is longer than {LONGEST_TEXT >> 20} MiB. Give the part around the error."
        )
    title, body, *all_replies = posts = [post_of(text) for text in texts]
    if not (own_messages or any(post.mentions_failure for post in posts)):
        return None
    replies = _while_broken(all_replies)
    proven, seen_by_doctor = _doctors_findings((body, *replies))
    failures = proven or find_failures(title, body, replies)
    failures = failures or own_failure(own_messages, (*reversed(replies), body, title))
    imports = (post.failed_import for post in (*reversed(replies), body))
    died = None if failures else next(filter(None, imports), None)
    if not (failures or died):
        return None
    first = next(iter(failures), None)
    traced = (name for one in (*failures, died) if one for name in one.packages)
    wanted = frozenset((*own_packages, *map(canonicalize_name, traced)))
    later = [reply.sightings(wanted) for reply in replies]
    facts = settle_facts(title.sightings(wanted), body.sightings(wanted), later, first)
    lowered = "\n".join(post.lowered for post in (body, title, *replies))
    environment = assemble_environment({**facts, **seen_by_doctor}, first, own_packages, lowered)
    if died and sum(bool(one.version) for one in environment.installed.values()) < 2:
        return None  # A broken requirement has two sides.
    return Reading(
        failures=tuple(failures),
        environment=environment,
        lowered=lowered,
        has_replied=bool(replies),
        is_solved=len(replies) < len(all_replies),
        failed_import=died,
    )


def shows_error(text: str) -> bool:
    """Whether the text has a failure's own message, and not only talk of one or a mere notice."""
    return _shows_error(post_of(text))


def _shows_error(post: Post) -> bool:
    return bool(complained_of(post.messages, "", post.text))


def _while_broken(replies: Sequence[Post]) -> Sequence[Post]:
    """The replies before "it works now", which tells of the repaired environment."""
    end = len(replies)
    for place, reply in reversed(list(enumerate(replies))):
        if _shows_error(reply) or reply.is_solved is False or DOCTOR_BLOCK in reply.pasted:
            break
        if reply.is_solved:
            end = place
    return replies[:end]


def _doctors_findings(posts: Sequence[Post]) -> tuple[Sequence[Failure], Mapping[str, Fact]]:
    """What the newest pasted block says, unless a newer post brings an error."""
    for post in reversed(posts):
        if DOCTOR_BLOCK in post.pasted:
            from classifier.findings.block import read_block

            if block := read_block(post.pasted):
                return block
        if post is not posts[0] and _shows_error(post):
            break
    return (), {}
