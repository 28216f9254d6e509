"""The page, in a real browser."""

import json
import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from bot.replay.page.markdown import block
from tests.bot.replay.reports import GLIBCXX, LINK, TORCH, TORCH_WITHOUT_VERSION

ATTACK = '"><img src=x onerror=alert(1)></script><script>alert(1)</script>'


def issue(number, body, **fields):
    filed = date(2024, 1, 1) + timedelta(weeks=number)
    url = f"https://github.com/acme/kernels/issues/{number}"
    return {"title": f"Report {number}", "body": body, "url": url, "date": str(filed)} | fields


HISTORY = [
    *(issue(number, TORCH, comments=0) for number in range(1, 19)),
    issue(19, GLIBCXX, cause="system_runtime", comments=[{"by": "ann", "date": "2024-05-16"}]),
    issue(20, LINK, cause="gpu_driver"),
    issue(21, TORCH_WITHOUT_VERSION, reply="torch 2.3.1"),
    issue(22, "A question"),
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser, triage):
    pages, trouble = [], []

    def run(issues, *options, **settings):
        triage("replay", "-", "--html", "report.html", *options, stdin=json.dumps(issues))
        url = Path("report.html").absolute().as_uri()
        pages.append(page := browser.new_page(**settings))
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(url)
        return page

    yield run
    for page in pages:
        page.close()
    assert trouble == []


def titles(page):
    return page.locator("#list .title:visible")


def test_the_figures(open_page):
    page = open_page(HISTORY)
    expect(page.locator("h1")).to_have_text("21 of 22 issues show an undefined symbol")
    expect(page.locator(".tiles b")).to_have_text(["20", "18", "3 days", "50%"])
    expect(page.locator("#packages li").first).to_have_text("flash-attn 19")
    expect(page.locator("#symbols li").first).to_contain_text("c10::cuda::SetDevice(int)")
    expect(page.locator("#pairs li")).to_have_text(["flash-attn with torch 2.3.1 18"])
    expect(page.locator("#waits .count")).to_have_text(["0", "0", "1", "0", "0", "18"])
    expect(page.locator("#duplicates .count")).to_have_text(["19 reports"])
    expect(page.locator("main > :last-child h3").first).to_have_text("Pin torch beside flash-attn")
    months = page.locator(".numbers tr:has(td)")
    expect(months.locator("td:first-of-type")).to_have_text(["0", "4", "4", "4", "5", "2"])
    expect(months.locator("th").last).to_have_text("May 2024")


def test_search_and_reading_by_keyboard_alone(open_page):
    page = open_page(HISTORY)
    expect(titles(page)).to_have_count(15)
    page.keyboard.press("/")
    page.keyboard.type("glibcxx_3.4.29 REPORT")
    expect(titles(page)).to_have_text(["Report 19"])
    expect(page.get_by_role("status")).to_have_text("1 of 21")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    comment = page.locator(".comment:visible")
    expect(comment.locator("strong").first).to_be_visible()
    expect(comment.get_by_text("Evidence", exact=True)).to_be_visible()
    expect(comment.locator("header a")).to_have_attribute("href", HISTORY[18]["url"])


def test_every_figure_leads_to_its_issues(open_page):
    page = open_page(HISTORY)
    for section, count in {"causes": 19, "pairs": 18, "duplicates": 19, "agreement": 1}.items():
        page.locator(f"#{section} button").first.press("Enter")
        expect(page.get_by_role("status")).to_have_text(f"{count} of 21")
    expect(titles(page)).to_have_text(["Report 20"])
    page.keyboard.press("Enter")
    page.get_by_text("Show more").click()
    expect(titles(page)).to_have_count(21)
    change = page.locator("#changes button").first
    change.click()
    expect(page.get_by_role("status")).to_have_text(f"{change.inner_text().split()[1]} of 21")


def test_issue_text_and_config_text_stay_text(open_page):
    fix = {"cause": "framework_version", "text": f"{ATTACK}\n\n<div>{ATTACK} ![x](a.png)"}
    Path("theirs.yml").write_text(json.dumps({"fixes": [fix]}))
    nasty = {"id": ATTACK, "title": ATTACK, "url": "javascript:alert(1)"}
    bodies = (
        TORCH,
        f"{ATTACK}.so: undefined symbol: {ATTACK}",
        f"undefined reference to `{ATTACK}'",
    )
    page = open_page([nasty | {"body": body} for body in bodies * 2], "--config", "theirs.yml")
    expect(titles(page).first).to_have_text(ATTACK)
    expect(page.locator(".comment").first).to_contain_text(ATTACK)
    expect(page.locator("img, [onerror], a[href^=javascript]")).to_have_count(0)
    expect(page.locator("script")).to_have_count(1)


def test_only_folds_pass_as_html():
    html = block("<details><summary>A</summary><details ontoggle=x>\n\n[a](javascript:x) <b>b</b>")
    assert html.count("<") == len(["details", "summary", "/summary", "p", "/p"])


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_it_fits_a_phone_in_either_scheme(open_page, scheme, is_dark):
    wide = issue(30, TORCH + "i" * 200, title="W" * 250)
    phone = {"width": 340, "height": 700}
    page = open_page([*HISTORY, wide], viewport=phone, color_scheme=scheme)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == is_dark


def test_without_scripts_every_issue_is_listed(open_page):
    expect(titles(open_page(HISTORY, java_script_enabled=False))).to_have_count(21)


def test_what_the_source_lacks_is_said(open_page):
    page = open_page([{"body": GLIBCXX}, {"body": 3}])
    for words in ("has no dates", "no dated comments", "No thread has a known", "had 1 problem,"):
        expect(page.get_by_text(words)).to_be_visible()
    expect(open_page([]).locator("h1")).to_have_text("0 of 0 issues show an undefined symbol")
