"""Ten releases of a program that is compiled here, and the reports that each of them draws."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from datetime import timedelta
from io import BytesIO
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bot.github.client import Client, GitHubError
from tests.github_fake import ACTION, APP, Fault
from tests.github_fake.state import now
from tests.package_index import served_index
from tests.packages import make_wheel
from tests.service_process import Service
from tests.toolchain import compile_library, compile_macho, compile_pe, compile_program

BROKEN = "his is the release, not your machine."
LABEL = "symtriage: broken release"
LIBRARY = 'extern "C" int zap_run() { return 0; }'
# With a start of its own, it needs of glibc only what it calls. `_Fork` came with 2.34.
PROGRAM = """extern "C" { int zap_run(); void _exit(int); int _Fork(); }
extern "C" void _start() { _exit(zap_run() %s); }"""
MAIN = 'extern "C" int zap_run(); extern "C" int main() { return zap_run(); }'
ALONE = 'extern "C" int main() { return 0; }'


def error(line, about):
    return f"{about}\n\n```\n$ ./zap\n{line}\n```\n"


TOO_NEW = "./zap: /lib/x86_64-linux-gnu/libc.so.6: version `GLIBC_2.34' not found (required by ./zap)"  # fmt: skip
NO_LIBRARY = "./zap: error while loading shared libraries: libzap.so.1: cannot open shared object file: No such file or directory"  # fmt: skip
NO_SYMBOL = "./zap: symbol lookup error: ./zap: undefined symbol: zap_run"
NO_DLL = "zap.exe - The code execution cannot proceed because zap-core.dll was not found."
ON_MUSL = "Error relocating ./zap: _Fork: symbol not found"
BAD_CPU = "zsh: bad CPU type in executable: ./zap"
BAD_FORMAT = "bash: ./zap: cannot execute binary file: Exec format error\n$ uname -m\nx86_64"

# The report, the download that it gets, and whether the release is called broken.
REPORTS = {
    "musl twin": (error(TOO_NEW, "zap 1.9.0 on Ubuntu 20.04"), "1.9.0-x86_64-linux-musl", False),
    "newer twin": (error(TOO_NEW, "v1.6.0, Debian 11"), "1.9.0-x86_64-linux-musl", False),
    "alpine": (error(ON_MUSL, "zap 1.8.0 on Alpine"), "1.8.0-x86_64-linux-musl", False),
    "processor": (error(BAD_FORMAT, "I took zap-1.9.0-aarch64-linux.tar.gz"), "1.9.0-x86_64-linux-gnu", False),
    "library": (error(NO_LIBRARY, "zap 1.2.0 on Debian 12"), "1.9.0-x86_64-linux-gnu", True),
    "library, old": (error(NO_LIBRARY, "zap 1.2.0, Ubuntu 20.04"), "1.9.0-x86_64-linux-musl", True),
    "search path": (error(NO_LIBRARY, "### Version\n\n1.7.0"), "1.9.0-x86_64-linux-gnu", True),
    "symbol": (error(NO_SYMBOL, "zap 1.4.0"), "1.9.0-x86_64-linux-gnu", True),
    "windows": (error(NO_DLL, "zap 1.9.0 on Windows 11"), "1.8.0-windows-x64", True),
    "mislabelled": (error(BAD_CPU, "1.8.0 works, zap-1.9.0-macos-x64.zip does not"), "1.8.0-macos-x64", True),
}  # fmt: skip


def pack(path, *files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.name)
    else:
        with tarfile.open(path, "w:gz") as archive:
            for file in files:
                archive.add(file, f"zap/{file.name}")
    return path


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zap")
    library = compile_library(folder / "libzap.so.1", LIBRARY)

    def program(name, calls="", rpath="$ORIGIN"):
        flags = ("-nostartfiles", f"-Wl,-rpath,{rpath}")
        return compile_program(folder / name / "zap", PROGRAM % calls, *flags, links=[library])

    dll = compile_pe(folder / "zap-core.dll", LIBRARY.replace("int", "__declspec(dllexport) int"))
    foreign = folder / "arm" / "zap"
    start = 'extern "C" void _start() {}'
    foreign.parent.mkdir()
    cross = ["clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-static"]
    subprocess.run([*cross, "-xc++", "-", "-o", foreign], input=start, text=True, check=True)
    new = "&& _Fork()"
    return {
        "library": library,
        "hollow": compile_library(folder / "hollow" / "libzap.so.1", "int other;"),
        "old": program("old"),
        "new": program("new", new),
        "astray": program("astray", new, "/home/runner/work/zap/build"),
        "static": compile_program(folder / "static" / "zap", ALONE, "-static", "-s"),
        "foreign": foreign,
        "dll": dll,
        "exe": compile_pe(folder / "zap.exe", MAIN, links=[dll]),
        "intel": compile_macho(folder / "intel" / "zap", ALONE, processor="x86_64"),
        "apple": compile_macho(folder / "apple" / "zap", ALONE),
    }


@pytest.fixture(scope="module")
def assets(parts, tmp_path_factory):
    folder, releases = tmp_path_factory.mktemp("assets"), {}
    special = {2: ["old"], 4: ["old", "hollow"], 7: ["astray", "library"]}
    for minor in range(10):
        contents = {
            "x86_64-linux-gnu.tar.gz": special.get(minor, ["new" if minor > 5 else "old", "library"]),
            "aarch64-linux.tar.gz": ["foreign"],
            "windows-x64.zip": ["exe"] if minor == 9 else ["exe", "dll"],
            "macos-x64.zip": ["apple" if minor == 9 else "intel"],
            **({"x86_64-linux-musl.tar.gz": ["static"]} if minor > 7 else {}),
        }  # fmt: skip
        releases[f"v1.{minor}.0"] = [
            pack(folder / f"zap-1.{minor}.0-{ending}", *map(parts.get, names))
            for ending, names in contents.items()
        ]
    return releases


@pytest.fixture
def repository(github, runner, tmp_path, monkeypatch):
    with served_index(tmp_path / "wheels") as index:
        runner.index_url = index.url
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", index.url)
        monkeypatch.setenv("GITHUB_API_URL", github.url)
        monkeypatch.setenv("GITHUB_TOKEN", github.token())
        yield github.repository("acme/zap")


@pytest.fixture
def published(repository, assets):
    for age, (tag, files) in enumerate(assets.items(), -10):
        repository.release(tag, *files, "SHA256SUMS.txt", published=now() + timedelta(days=age))
    return repository


@pytest.fixture
def answer(repository, runner):
    def answer(body):
        issue = repository.open_issue("It does not start", body)
        runner.settle()
        return "".join(issue.said_by(ACTION))

    return answer


def download_in(comment):
    return "".join(re.findall(r"\*\*Fix:\*\* Download \[`(.*?)`\]", comment))


def without_marker(comment):
    return comment.partition("-->\n")[2]


def read_assets(github):
    return [line for line in github.requests if "/releases/assets/" in line]


def test_each_reporter_gets_the_same_answer_from_the_app_the_action_and_replay(
    github, published, runner, triage, tmp_path
):
    issues = [published.open_issue("It does not start", body) for body, *_ in REPORTS.values()]
    lines = triage("replay", published.name, "--look-up", "--format", "jsonl").stdout.splitlines()
    replayed = [json.loads(line) for line in lines]
    deliveries = list(github.outbox)
    runner.settle()
    for issue, record, (name, (_, download, is_broken)) in zip(
        issues, replayed, REPORTS.items(), strict=True
    ):
        (comment,) = issue.said_by(ACTION)
        assert download_in(comment).startswith(f"zap-{download}."), (name, comment)
        assert (BROKEN in comment, LABEL in issue.labels) == (is_broken, is_broken), name
        assert bool(record["broken_release"]) is is_broken
        assert record["comment"] == without_marker(comment)

    twin = github.repository("other/zap")
    for release in published.releases:
        twin.release(release.tag, *release.assets, published=release.published)
    copies = [twin.open_issue(issue.title, issue.body) for issue in issues]
    assert len(github.outbox) == len(deliveries)
    environ = {"TRIAGE_INDEX_URL": runner.index_url, "XDG_CACHE_HOME": str(tmp_path / "app")}
    with Service(github, tmp_path, **environ) as service:
        service.settle()
    for issue, copy in zip(issues, copies, strict=True):
        said = without_marker(copy.said_by(APP)[0]).replace("other/zap", "acme/zap")
        assert (said, copy.labels) == (without_marker(issue.said_by(ACTION)[0]), issue.labels)


def test_the_real_loader_gives_these_errors_and_runs_the_named_downloads(assets, tmp_path):
    def run(name):
        (file,) = (one for files in assets.values() for one in files if name in one.name)
        shutil.unpack_archive(file, tmp_path / name, filter="data")
        done = subprocess.run("./zap", cwd=tmp_path / name / "zap", capture_output=True, text=True)
        return done.returncode, done.stderr.strip()

    for minor, message in ((2, NO_LIBRARY), (7, NO_LIBRARY), (4, NO_SYMBOL)):
        assert run(f"1.{minor}.0-x86_64-linux-gnu") == (127, message)
    for name in {download for _, download, _ in REPORTS.values() if "linux" in download}:
        assert run(name) == (0, "")


def test_the_floor_is_explained_and_the_last_release_that_runs_is_named(published, answer):
    for release in published.releases:
        release.assets = [one for one in release.assets if "musl" not in str(one)]
    comment = answer(error(TOO_NEW, "zap 1.9.0 on Ubuntu 20.04"))
    assert "of `v1.9.0` needs glibc 2.34, and Ubuntu 20.04 has 2.31." in comment
    link = f"{published.url}/releases/download/v1.5.0/zap-1.5.0-x86_64-linux-gnu.tar.gz"
    assert f"({link}) of `v1.5.0`, the last release that fits. It runs there." in comment


def test_an_unknown_system_is_promised_nothing(published, answer):
    del published.releases[8:]
    comment = answer(error(TOO_NEW, "zap 1.6.0"))
    assert "It needs glibc 2.2.5." in comment
    assert "runs there" not in comment


def test_a_broken_release_names_the_last_good_one_and_later_reports_link_to_the_first(
    published, answer
):
    ancient = published.add_issue("Old", NO_LIBRARY, "someone", now() - timedelta(days=400))
    first, second = (answer(error(NO_LIBRARY, f"{by}: zap 1.2.0")) for by in ("me", "me too"))
    assert "`zap/zap` needs `libzap.so.1`, which was left out." in first
    assert "The last good release is `v1.1.0`." in first
    assert "of the newer `v1.9.0`, which is mended." in first
    assert "first reported" not in first
    assert f"This was first reported in #{ancient.number + 1}." in second


def test_reports_of_an_archive_for_another_processor_are_linked_too(published, answer):
    first = answer('Version 1.9.0 of the macos-x64 build gives "Bad CPU type in executable".')
    assert "holds programs for aarch64, despite its name" in first
    assert "first reported in #1." in answer(REPORTS["mislabelled"][0])


def test_a_report_without_a_release_is_held_against_the_newest(published, answer):
    del published.releases[3:]
    assert f"Most likely, t{BROKEN}" in answer(error(NO_LIBRARY, "I use the latest."))


@pytest.mark.parametrize(
    "body",
    [
        error(NO_LIBRARY, "zap 1.3.0, and I copied only the program"),
        error(NO_LIBRARY, "zap 2.0.0, built from source"),
        error(NO_LIBRARY.replace("libzap", "libother"), "zap 1.2.0"),
        error(NO_LIBRARY.replace("./zap", "./mine"), "zap 1.2.0"),
        error(TOO_NEW, "zap 1.3.0 on Ubuntu 20.04, which a friend built"),
        error(BAD_FORMAT, "I took zap-1.3.0-x86_64-linux-gnu.tar.gz"),
    ],
)
def test_nothing_is_claimed_unless_the_published_file_shows_that_failure(published, answer, body):
    del published.releases[8:]  # The newest is now one that lacks its search path.
    comment = answer(body)
    assert (BROKEN in comment, download_in(comment)) == (False, "")


def test_a_library_that_no_release_ever_brought_is_the_systems(repository, answer, tmp_path):
    helper = compile_library(tmp_path / "libhelper.so.1", LIBRARY)
    program = compile_program(tmp_path / "zap", MAIN, "-Wl,-rpath,$ORIGIN", links=[helper])
    body = error(NO_LIBRARY.replace("libzap", "libhelper"), "zap 1.1.0")
    older = pack(tmp_path / "zap-1.0.0.tar.gz", program, helper)
    repository.release("v1.1.0", pack(tmp_path / "zap-1.1.0.tar.gz", program))
    assert BROKEN not in answer(body)
    repository.release("v1.0.0", older)
    repository.releases.reverse()
    assert BROKEN in answer(body)


def test_drafts_and_pre_releases_are_never_advised(published, answer):
    published.releases[9].draft = published.releases[8].prerelease = True
    published.releases[7].unfinished = [one.name for one in published.releases[7].assets[:-1]]
    assert download_in(answer(REPORTS["library"][0])) == "zap-1.6.0-x86_64-linux-gnu.tar.gz"


def test_a_release_that_the_maintainers_call_bad_is_not_advised(published, answer):
    bad = "bad_releases: [{package: zap, versions: '==1.9.0', replacement: '1.8.0'}]"
    published.files[".github/symtriage.yml"] = bad
    assert download_in(answer(REPORTS["library"][0])) == "zap-1.1.0-x86_64-linux-gnu.tar.gz"


def test_the_maintainers_own_fix_stays_first(published, answer):
    own = "fixes: [{cause: missing_library, text: Use our installer.}]"
    published.files[".github/symtriage.yml"] = own
    comment = answer(REPORTS["library"][0])
    assert (BROKEN in comment, "**Fix:** Use our installer." in comment) == (True, True)


def test_assets_for_other_processors_do_not_crowd_out_the_reporters(published, answer):
    published.releases[2].assets += [f"zap-linux-{name}.zip" for name in ("mips", "armv7", "ppc64", "sparc")]  # fmt: skip
    assert BROKEN in answer(error(NO_LIBRARY, "zap 1.2.0, at line 386 of my script"))


def test_an_add_on_is_installed_with_its_package_and_not_downloaded(published, answer):
    line = TOO_NEW.replace("./zap)", "/app/node_modules/zap/build/zap.node)")
    comment = answer(error(line.replace("./zap", "Error"), "zap 1.6.0 on Ubuntu 20.04"))
    assert "**Fix:** Install release `v1.9.0` of the package" in comment


def test_an_older_macos_gets_the_last_release_that_was_built_for_it(repository, answer, tmp_path):
    for tag, macos in (("v1.0.0", "11.0"), ("v1.1.0", "12.0"), ("v1.2.0", "14.0")):
        program = compile_macho(tmp_path / "zap", ALONE, macos=macos)
        repository.release(tag, pack(tmp_path / f"zap-{tag}-darwin-arm64.zip", program))
    comment = answer(
        "zap 1.2.0 on macOS 12.1\n```\ndyld: Symbol not found: __ZNSt3__13pmr15memory_resourceD2Ev\n"
        "  Referenced from: /opt/zap (which was built for Mac OS X 14.0)\n"
        "  Expected in: /usr/lib/libc++.1.dylib\n```"
    )
    assert "needs macOS 14.0, and yours has 12.1." in comment
    assert download_in(comment) == "zap-v1.1.0-darwin-arm64.zip"


def test_a_wheel_on_a_release_is_read_where_the_report_names_it(repository, answer, tmp_path):
    source = 'extern "C" int zap_run(); extern "C" int PyInit__C() { return zap_run(); }'
    path = "zap/_C.cpython-311-x86_64-linux-gnu.so"
    wheel = make_wheel(tmp_path, "zap", "1.1", {path: compile_library(tmp_path / "_C.so", source)})
    repository.release("v1.1", wheel)
    message = f"ImportError: /venv/lib/python3.11/site-packages/{path}: undefined symbol: zap_run"
    assert BROKEN not in answer(message)
    assert "uses `zap_run`, which nothing there defines" in answer(f"{wheel.name}\n{message}")


def test_the_page_of_a_replay_counts_each_broken_release(published, triage, browser, tmp_path):
    for name in ("library", "symbol", "library, old", "alpine"):
        published.open_issue(name, REPORTS[name][0])
    file = tmp_path / "page.html"
    text = triage("replay", published.name, "--look-up", "--html", file).stdout
    assert "Broken releases: acme/zap v1.2.0 (2), acme/zap v1.4.0 (1)" in text
    assert "They would get: a specific fix (4)" in text
    with browser.new_page() as page:
        page.goto(file.as_uri())
        expect(page.locator("#broken h2")).to_contain_text("3 reports")
        expect(page.locator("#broken li")).to_have_text(["acme/zap v1.2.0 2", "acme/zap v1.4.0 1"])
        page.locator("#broken button").first.click()
        expect(page.locator("#list .title:visible")).to_have_text(["library", "library, old"])
        expect(page.locator("#list > li:visible .comment")).to_contain_text([BROKEN] * 2)


def test_a_bare_program_is_a_download(repository, answer, parts, tmp_path):
    for tag, part in (("v1.0.0", "static"), ("v1.1.0", "new")):
        repository.release(tag, Path(shutil.copy(parts[part], tmp_path / f"zap-{tag}-linux-amd64")))  # fmt: skip
    assert download_in(answer(error(NO_LIBRARY, "zap 1.1.0"))) == "zap-v1.0.0-linux-amd64"


def test_the_next_download_follows_one_that_did_not_help(published, answer, runner):
    answer(REPORTS["library"][0])
    published.issues[1].comment("That didn't help.")
    runner.settle()
    assert "zap-1.1.0-x86_64-linux-gnu" in published.issues[1].said_by(ACTION)[1]


def test_five_thousand_releases_are_searched_by_halving(
    github, repository, answer, parts, tmp_path
):
    good, bad = (tmp_path / "good", tmp_path / "bad")
    for folder, names in ((good, ["old", "library"]), (bad, ["old"])):
        folder.mkdir()
        pack(folder / "zap-linux.tar.gz", *map(parts.get, names))
    for number in range(5000):
        repository.release(f"b{number}", (bad if 1234 < number < 4000 else good) / "zap-linux.tar.gz")  # fmt: skip
    comment = answer(error(NO_LIBRARY, "I have b3210."))
    assert "The last good release is `b1234`." in comment
    assert "of the newer `b4999`, which is mended" in comment
    assert len(read_assets(github)) == 2  # Files with one digest are read once.
    assert github.requests.count("GET /repos/acme/zap/releases") <= 30


@pytest.mark.parametrize("redirects", [True, False])
def test_a_private_asset_costs_one_request_and_its_token_stays_with_github(
    github, published, answer, redirects
):
    published.private, github.redirects_assets = True, redirects
    assert BROKEN in answer(REPORTS["library"][0])
    assert len(read_assets(github)) == len(set(read_assets(github))) <= 4
    assert bool(github.storage.log) is redirects
    assert not any("Authorization" in asked.headers for asked in github.storage.log)


def test_only_githubs_own_addresses_are_used(github, published):
    client, url = Client(github.url, github.token()), f"{github.url}/repos/acme/zap/releases/assets/1"  # fmt: skip
    storage = github.storage.signed_url(b"")
    with pytest.raises(GitHubError, match="not on GitHub's API"):
        client.download(storage, BytesIO())
    # The same storage, under a name that is not the API's.
    elsewhere = {"Location": storage.replace("127.0.0.1", "localhost")}
    github.faults.append(Fault("/assets/", 302, headers=elsewhere))
    with pytest.raises(GitHubError, match="not GitHub's"):
        client.download(url, BytesIO())
    assert github.storage.log == []


@pytest.mark.parametrize("down", ["storage", "/releases/assets/", "/releases$"])
def test_what_cannot_be_read_supports_no_claim_and_is_tried_again(
    github, published, answer, runner, down
):
    github.storage.is_down = down == "storage"
    github.faults.append(Fault(down, times=100))
    assert BROKEN not in answer(REPORTS["library"][0])
    github.storage.is_down, github.faults = False, []
    published.issues[1].comment("+1", by="bystander")
    runner.settle()
    assert BROKEN in published.issues[1].said_by(ACTION)[0]


def test_a_damaged_library_is_not_called_missing(repository, answer, parts, tmp_path):
    (tmp_path / "libzap.so.1").write_bytes(parts["library"].read_bytes()[:100])
    repository.release("v1.2.0", pack(tmp_path / "zap.zip", parts["old"], tmp_path / "libzap.so.1"))
    assert BROKEN not in answer(REPORTS["library"][0])


def test_a_path_in_an_archive_stays_text(repository, answer, parts, tmp_path):
    with zipfile.ZipFile(tmp_path / "zap.zip", "w") as archive:
        archive.write(parts["old"], "` @everyone\n<b>/zap")
    repository.release("v1.2.0", tmp_path / "zap.zip")
    comment = answer(REPORTS["library"][0])
    assert "`' @everyone <b>/zap` needs" in comment


def test_the_config_turns_it_off(github, published, answer):
    published.files[".github/symtriage.yml"] = "look_up: false"
    assert (BROKEN in answer(REPORTS["library"][0]), read_assets(github)) == (False, [])


@pytest.mark.parametrize(("requires", "is_broken"), [((), True), (("libzap",), False)])
def test_a_wheel_on_the_index_can_be_broken_too(
    repository, answer, parts, tmp_path, requires, is_broken
):
    source = 'extern "C" int zap_run(); extern "C" int PyInit__C() { return zap_run(); }'
    module = compile_library(
        tmp_path / "_C.so", source, "-Wl,-rpath,$ORIGIN", links=[parts["library"]]
    )
    files = {"zap/__init__.py": "", "zap/_C.cpython-311-x86_64-linux-gnu.so": module}
    (tmp_path / "wheels").mkdir(exist_ok=True)
    make_wheel(tmp_path / "wheels", "zap", "1.0", files | {"zap/libzap.so.1": parts["library"]})
    make_wheel(tmp_path / "wheels", "zap", "1.1", files, requires=requires)
    repository.files["pyproject.toml"] = "[project]\nname = 'zap'"
    comment = answer(
        "$ pip list\nzap 1.1\nTraceback (most recent call last):\n"
        '  File "/venv/lib/python3.11/site-packages/zap/__init__.py", line 1, in <module>\n'
        "    from . import _C\n"
        "ImportError: libzap.so.1: cannot open shared object file: No such file or directory"
    )
    assert (BROKEN in comment) is is_broken
    assert not is_broken or "zap==1.0" in comment.partition("```")[2]
