"""One title, body or comment. Each is read once, however many events its thread has."""

from functools import cached_property
from threading import Lock

from cachetools import LRUCache, cached

from classifier.reading.environment.facts import Sightings, read_sightings
from classifier.reading.failures.messages import Message, find_messages, lower_in_place
from classifier.reading.failures.tracebacks import failed_import
from classifier.reading.paste import unpaste, without_instructions
from classifier.reading.search import passes_screen
from classifier.values.failure import FailedImport

# The cache holds posts of this many characters in all, which is 128 of the longest on GitHub.
CACHED_CHARACTERS = 8 * 1024 * 1024
# What is read from a post takes room too, however short the post is.
_OVERHEAD = 2048


class Post:
    """Each part is worked out when it is first asked for."""

    def __init__(self, pasted: str) -> None:
        self.pasted = pasted
        self._sightings: tuple[frozenset[str], Sightings] | None = None

    @cached_property
    def mentions_failure(self) -> bool:
        return passes_screen(self.pasted)

    @cached_property
    def is_solved(self) -> bool | None:
        """None where it tells neither of success nor of a fix that did not help."""
        # Its patterns take long to compile, and only a reply needs them.
        from classifier.reading.outcome import reports_no_change, reports_success

        return reports_success(self.pasted) or (False if reports_no_change(self.pasted) else None)

    @cached_property
    def text(self) -> str:
        """As the programs in it printed it, and without a template's own words."""
        return without_instructions(unpaste(self.pasted))

    @cached_property
    def lowered(self) -> str:
        return lower_in_place(self.text)

    @cached_property
    def messages(self) -> list[Message]:
        return find_messages(self.text) if self.mentions_failure else []

    @cached_property
    def failed_import(self) -> FailedImport | None:
        return failed_import(self.text) if self.mentions_failure else None

    def sightings(self, wanted: frozenset[str]) -> Sightings:
        """What it says of the environment. Only the answer for the last `wanted` is kept."""
        last = self._sightings
        if last is None or last[0] != wanted:
            self._sightings = last = wanted, read_sightings(self.text, self.lowered, wanted)
        return last[1]


@cached(LRUCache(CACHED_CHARACTERS, lambda post: len(post.pasted) + _OVERHEAD), lock=Lock())
def post_of(pasted: str) -> Post:
    return Post(pasted)
