import re
from html.parser import HTMLParser

import pytest
from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.render.comment import render_comment, render_reply
from classifier.diagnose import diagnose
from classifier.ranking.model import shipped_model
from classifier.values.diagnosis import Fix
from classifier.values.project import Project
from classifier.values.report import Report
from knowledge_base.records.cases import shipped_cases
from knowledge_base.records.libraries import libraries
from knowledge_base.records.packages import packages

PLAIN_TAGS = {"p", "strong", "code", "pre", "ul", "li", "details", "summary", "br", "a"}
PLAIN_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}

KNOWN_PAGES = (
    "https://learn.microsoft.com/",
    *filter(None, (record.page for record in libraries())),
    *filter(None, (record.install_guide for record in packages())),
    *filter(None, (record.cpu_guide for record in packages())),
)


class Rendered(HTMLParser):
    """A comment as GitHub's Markdown library shows it."""

    def __init__(self, markdown):
        super().__init__()
        self.open, self.tags, self.links = [], set(), []
        self.prose = self.commands = ""
        self.feed(github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.open.append(tag)
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name == "href"]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_comment(self, data):
        self.tags.add("comment")

    def handle_data(self, data):
        if "pre" in self.open:
            self.commands += data
        elif "code" not in self.open:
            self.prose += data


def assert_inert(markdown):
    page = Rendered(markdown)
    assert page.tags <= PLAIN_TAGS
    assert not re.search(r"@\w|#\d|GH-\d|://|www\.", page.prose)
    assert all(
        link.startswith(("https://redirect.github.com/", *KNOWN_PAGES)) for link in page.links
    )
    return page


def test_comments_on_the_shipped_cases_are_short_and_inert():
    for case in (case for case in shipped_cases() if case.cause):
        if (diagnosis := diagnose(Report(case.title, case.body))) is None:
            continue
        comment = render_comment(diagnosis)
        page = assert_inert(comment)
        assert comment.startswith("**"), case.id
        assert "%" not in page.prose, case.id
        assert "{" not in page.prose, case.id
        visible = comment.partition("<details")[0].splitlines()
        assert sum(bool(line.strip("` ")) for line in visible) <= 12, case.id


HOSTILE = st.lists(
    st.sampled_from(
        [
            *"`\n*_|\\<>[]()!\x00\u202e\ud800 ",
            "```", "@evil", "#1", "evil/evil#1", "https://evil.example", "www.evil.example",
            "<img src=evil>", "<!-- evil -->", "[evil](evil)", "![evil](evil)", "</details>",
            "$(evil)", "; evil", "evil", "&#64;evil", "+evil",
        ]
    ),
    max_size=6,
).map("".join)  # fmt: skip
MESSAGES = st.sampled_from(
    [
        "ImportError: /x/site-packages/{0}/a{1}.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
        "/x/site-packages/torchvision/a.so: undefined symbol: f_{0}, version V{1}",
        "/x/site-packages/vllm/a.so: undefined symbol: _ZN3c104cuda9SetDeviceEi\nvllm 0.5.0{0}",
        "ld.lld: error: undefined symbol: ns::f{0}(int)\n>>> referenced by a{1}",
        "a{0}.o: undefined reference to `ns::f{1}'",
        'error LNK2019: unresolved external symbol "void f{0}"',
        "/lib/a{0}.so: version `V_1' not found (required by {1}a)",
    ]
)


@given(MESSAGES, HOSTILE, HOSTILE, HOSTILE)
def test_a_reporters_text_stays_text(message, first, second, third):
    body = f"{message.format(first, second)}\ntorch 2.4.0{third}\npython 3.11{third}"
    if diagnosis := diagnose(Report(first, body)):
        for markdown in (render_comment(diagnosis), render_reply(diagnosis)):
            page = assert_inert(markdown)
            assert "evil" not in page.prose + page.commands
            assert markdown.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "secret",
    [
        "/home/user/x",
        "/Users/user/x",
        "C:\\Users\\user\\x",
        "ghp_" + "user" * 9,
        "/home/users/user/x",
        "/nfs/home/user/x",
        "C:\\Users\\A user\\x",
        "/scratch/user/x",
    ],
)
def test_does_not_echo_home_folders_or_tokens(secret):
    body = f"ld.lld: error: undefined symbol: ns::f<{secret}>()"
    assert "user" not in render_comment(diagnose(Report(body=body)))


def test_a_symbol_is_not_taken_for_a_token():
    name = "hf_tokenizer_encode_batch_fast_and_padded"
    assert name in render_comment(diagnose(Report(body=f"a.so: undefined symbol: {name}")))


@pytest.mark.parametrize("render", [render_comment, render_reply])
def test_an_unsure_verdict_leads_with_its_question(render):
    undecided = Project(model=replace(shipped_model(), sharpness=0.1))
    body = "a: error while loading shared libraries: libgomp.so.1: cannot open shared object file"
    comment = render(diagnose(Report(body=body), undecided))
    assert comment.startswith("**`a` needs `libgomp.so.1`, and the loader does not find it.**")
    assert comment.index("To be sure") < comment.index("Meanwhile")


def test_lists_this_repositorys_issues_and_the_other_symbols():
    body = "\n".join(f"a.so: undefined symbol: name_{letter}" for letter in "abcdefgh")
    comment = render_comment(diagnose(Report(body=body)), related=[3, 14])
    assert "In this repository: #3, #14" in comment
    assert "`name_f`, and more." in comment


def test_stays_within_githubs_limit_with_whole_paragraphs():
    diagnosis = diagnose(Report(body="a.so: undefined symbol: f_g"))
    comment = render_comment(replace(diagnosis, fixes=(Fix("x" * 2000, "echo ```"),) * 50))
    assert len(comment) < 65_536
    assert "echo ```\n" in Rendered(comment).commands
