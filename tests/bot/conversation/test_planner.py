"""What holds for any conversation."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.config import Config
from bot.conversation.planner import plan
from bot.replay.playback import BOT, apply_action
from bot.threads.thread import Author, Comment, Thread
from classifier.values.project import Project
from tests.reports import ANSWER, OPEN_QUESTION, OTHER_ERROR, SCREENSHOT, torchaudio_error

CONFIG = Config(labels=False)
PEOPLE = [Author("reporter"), Author("ann"), Author("bo"), Author("owner", "OWNER")]
ERRORS = [OPEN_QUESTION, OTHER_ERROR, SCREENSHOT, *map(torchaudio_error, ("2.6.0", "2.7.1"))]
WORDS = [ANSWER, "No luck.", "That worked.", "Use 2.6.0", "/triage", "/triage @ann", "Which torch?"]


def actions_for(thread):
    return plan(thread, CONFIG, Project(), BOT.login).actions


def after(thread, actions):
    for action in actions:
        thread = apply_action(action, thread)
    return thread


@settings(max_examples=25)
@given(
    st.sampled_from(ERRORS),
    st.lists(st.tuples(st.sampled_from(PEOPLE), st.sampled_from(ERRORS + WORDS)), max_size=10),
)
def test_a_run_can_be_repeated_or_cut_short_without_a_further_comment(body, said):
    thread = Thread(body=body, author=PEOPLE[0])
    for number, (author, text) in enumerate(said, start=1):
        thread = replace(thread, comments=(*thread.comments, Comment(number, author, text)))
        actions = actions_for(thread)
        whole = after(thread, actions)
        assert actions_for(whole) == ()
        for done in range(1, len(actions)):
            cut = after(thread, actions[:done])
            resumed = after(cut, actions_for(cut))
            assert [c.body for c in resumed.comments] == [c.body for c in whole.comments]
        thread = whole
