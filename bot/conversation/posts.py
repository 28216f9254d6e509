"""What people wrote on a thread: their own words, and whether each comment commands or answers."""

import re
from collections.abc import Container, Sequence
from functools import cached_property

from msgspec import Struct

from bot.threads.events import COMMAND, may_hold_command
from bot.threads.thread import Comment, Thread
from classifier.reading.read import shows_error
from classifier.reading.suggestions import holds_no_answer
from classifier.values.report import Report

# How much of one person's comments is diagnosed, besides their newest error.
MAX_CHARACTERS = 100_000

_LOGIN = r"@([A-Za-z0-9][\w-]{0,38})"
_COMMAND = re.compile(rf"(?<!\S){COMMAND}(?![\w/-])(?:[ \t]+(?:(off)\b|{_LOGIN}))?", re.IGNORECASE)
_MENTION = re.compile(rf"(?<![\w/]){_LOGIN}")
_ATTACHMENT = re.compile(
    r"/(?:user-attachments|user-images\.githubusercontent\.com|(?:files|assets)/\d{5,})/"
)

SHORTEST_SENTENCE = 6

# A fence ends at a line that starts as it did. Three `>` in a row are Python's prompt.
_CODE_OR_QUOTE = re.compile(
    r"^ {0,3}(`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:\n[^\S\n]*+\1.*|\Z)"
    r"|(?P<quote>(?:^ {0,3}>(?!>>).*\n?)++)",
    re.MULTILINE,
)
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_MARKUP = re.compile(r"^\*\*\S.*\*\*|\w `[^`']{1,500}`|`[^`']{1,500}` \w")


class SlashCommand(Struct, frozen=True):
    turns_off: bool = False
    for_login: str | None = None
    """The name in `/triage @name`, in lower case."""


class UserPost(Struct, frozen=True, dict=True):
    comment: Comment
    position: int
    """Among all the comments of the thread."""
    text: str
    """Without what it quotes from the thread."""

    @property
    def login(self) -> str | None:
        return self.comment.author.login

    @property
    def by_maintainer(self) -> bool:
        return self.comment.author.is_maintainer

    @cached_property
    def command(self) -> SlashCommand | None:
        return command_in(self.comment.body)

    @cached_property
    def shows_error(self) -> bool:
        return shows_error(self.text)

    @cached_property
    def mentions(self) -> set[str]:
        """In lower case, since GitHub's logins are the same in any."""
        prose = outside_code_and_quotes(self.text) if "@" in self.text else ""
        return set(_MENTION.findall(prose.lower()))

    @cached_property
    def is_answer(self) -> bool:
        """Whether a maintainer does more here than call the bot, ask, or promise to look."""
        return self.by_maintainer and not (self.command or holds_no_answer(self.text))


def user_posts(thread: Thread, bot_comment_ids: Container[int] = ()) -> list[UserPost]:
    """With a personal token the bot looks like a person, so its comments must be named."""
    earlier, posts = EarlierTexts(thread.title, thread.body), []
    for position, comment in enumerate(thread.comments):
        if not comment.author.is_bot and comment.id not in bot_comment_ids:
            posts.append(UserPost(comment, position, earlier.own_words(comment.body)))
        earlier.add(comment.body)
    return posts


def command_in(body: str) -> SlashCommand | None:
    match = may_hold_command(body) and _COMMAND.search(outside_code_and_quotes(body))
    return SlashCommand(bool(match[1]), match[2] and match[2].lower()) if match else None


def has_attachment(report: Report) -> bool:
    """GitHub puts only a link to an uploaded log or screenshot in the text."""
    return any(map(_ATTACHMENT.search, (report.body, *report.replies)))


def reporters_report(thread: Thread, posts: Sequence[UserPost] = ()) -> Report:
    """`posts` are the reporter's own comments."""
    filed = thread.created_at.date() if thread.created_at else None
    return Report(thread.title, thread.body, _within_limit(posts), thread.url, filed)


def commenters_report(thread: Thread, posts: Sequence[UserPost]) -> Report:
    first, *later = _within_limit(posts) or [""]
    return Report(body=first, replies=tuple(later), url=thread.url)


def _within_limit(posts: Sequence[UserPost]) -> tuple[str, ...]:
    """The newest error, and the newest other comments that there is room for."""
    newest_error = next((post for post in reversed(posts) if post.shows_error), None)
    room, kept = MAX_CHARACTERS, []
    for post in reversed(posts):
        if post is newest_error:
            kept.append(post.text)
        elif room > 0:
            kept.append(post.text)
            room -= len(post.text)
    return tuple(reversed(kept))


class EarlierTexts:
    """What the thread has said so far. People also paste their own logs as quotations."""

    def __init__(self, *texts: str) -> None:
        self._unread = list(texts)
        self._phrases: set[int] = set()

    def add(self, text: str) -> None:
        self._unread.append(text)

    def own_words(self, comment: str) -> str:
        """The comment without what it quotes from the thread."""
        if ">" not in comment:
            return comment
        return _CODE_OR_QUOTE.sub(
            lambda block: "" if block["quote"] and self._is_source_of(block[0]) else block[0],
            "\n".join(comment.splitlines()),
        )

    def _is_source_of(self, quote: str) -> bool:
        while self._unread:
            self._phrases.update(_phrases(self._unread.pop()))
        phrases = _phrases(quote)
        repeated = sum(phrase in self._phrases for phrase in phrases)
        return repeated > 0.9 * len(phrases) or _is_prose(quote)


def outside_code_and_quotes(comment: str) -> str:
    return _CODE_SPAN.sub(" ", _CODE_OR_QUOTE.sub("", "\n".join(comment.splitlines())))


def _is_prose(quote: str) -> bool:
    """The bot's earlier wording is gone once it edits its comment, but its markup tells."""
    lines = [text for line in quote.splitlines() if (text := line.strip("> "))]
    marked_up = sum(_MARKUP.search(line) is not None for line in lines)
    is_a_sentence = len(quote.split()) >= SHORTEST_SENTENCE
    return "<details>" in quote or (is_a_sentence and 3 * marked_up >= len(lines))


def _phrases(text: str) -> Sequence[int]:
    words = re.findall(r"[^\W_]+", text)
    return [hash(phrase) for phrase in zip(words, words[1:], words[2:], strict=False)]
