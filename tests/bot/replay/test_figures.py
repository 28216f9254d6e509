import re
from datetime import date, timedelta

import pytest

from bot.replay.changes import change_templates, changes, left_out, traits
from bot.replay.diagnosed import EXPLANATIONS, DiagnosedIssue, Writes, term
from bot.replay.grid import grids
from bot.replay.summary import ReplaySummary, timeline
from bot.replay.wheels import Pairing
from classifier.values.diagnosis import Certainty
from classifier.values.failure import Stage
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import FailureKind

BLANK = DiagnosedIssue(**dict.fromkeys(DiagnosedIssue._fields, ""))._replace(
    cause=Cause.CXX11_ABI,
    certainty=Certainty.LIKELY,
    stage=Stage.LOAD,
    wait=None,
    in_training_data=False,
    unread=(),
    writes=Writes(),
    outcome=(),
)


def summary_of(*differences):
    return ReplaySummary([BLANK._replace(**fields) for fields in differences], read=100)


@pytest.mark.parametrize(
    ("first", "last", "unit", "names"),
    [
        (date(2024, 3, 9), date(2024, 3, 9), "month", ("Oct 2023", "Mar 2024")),
        (date(2020, 12, 31), date(2024, 4, 1), "quarter", ("Q4 2020", "Q2 2024")),
        (date(2009, 1, 1), date(2024, 1, 1), "year", ("2009", "2024")),
        (date.min, date.max, "millennium", ("0", "9000")),
    ],
)
def test_the_timeline_takes_the_finest_unit_that_fits(first, last, unit, names):
    chart = timeline(summary_of({"filed": first}, {"filed": last}, {}))
    assert (chart.unit, chart.periods[0].name, chart.periods[-1].name) == (unit, *names)
    assert (sum(period.causes.total() for period in chart.periods), chart.undated) == (2, 1)


@pytest.mark.parametrize(("count", "top"), [(1, 2), (14, 14), (51, 60), (130, 140)])
def test_the_scale_ends_on_a_round_even_number(count, top):
    assert timeline(summary_of(*[{"filed": date(2024, 1, 1)}] * count)).top == top


def test_waits_count_only_threads_whose_comments_are_known():
    timed = [{"is_timed": True, "wait": timedelta(minutes=m)} for m in (0, 1, 90)]
    summary = summary_of(*timed, {"is_timed": True}, {"wait": timedelta(days=99)})
    assert list(summary.waits.values()) == [2, 1, 0, 0, 0, 1]
    assert summary.median_wait == "1 minute"


def test_agreement_accepts_other_right_causes_and_sets_training_data_apart():
    summary = summary_of(
        {"outcome": (Cause.IMPORT_ORDER, Cause.CXX11_ABI), "in_training_data": True},
        {"outcome": (Cause.IMPORT_ORDER,), "certainty": Certainty.UNSURE},
        {},
    )
    assert summary.agreement() == (1, 2)
    assert summary.agreement(trained=False) == (0, 1)
    assert summary.agreement(Certainty.LIKELY) == (1, 1)


def test_duplicates_stay_within_a_repository_and_a_package():
    one = {"need": "f()", "repository": "a/b", "package": "p"}
    summary = summary_of(one, one, one | {"repository": "c/d"}, one | {"package": "q"}, {}, {})
    assert ([len(group) for group in summary.duplicates], summary.repeats) == ([2], 1)


def report(package, release, host_release, **more):
    names = {"package": package, "release": release, "host": "torch", "host_release": host_release}
    return {"cause": Cause.FRAMEWORK_VERSION, "is_python_package": True} | names | more


@pytest.mark.parametrize(
    ("pair", "verdict", "title"),
    [
        (("torchaudio", "2.2.2", "2.4.1"), Pairing.FORBIDDEN, "Have `torchaudio` check the version"),
        (("torchaudio", "", "2.4.1"), Pairing.UNKNOWN, "Have `torchaudio` check the version"),
        (("torchtext", "0.18.0", "2.4.0"), Pairing.BROKEN, "Pin `torch` in `torchtext`"),
        (("flash-attn", "2.7.4.post1", "2.8.0"), Pairing.NO_WHEEL, "Have `flash-attn` check the version"),
        (("flash-attn", "2.8.3", "2.11.0"), Pairing.NO_WHEEL, "Publish a wheel of `flash-attn` for `torch` `2.11`"),
        (("torchaudio", "2.11.0", "2.9.1"), Pairing.BROKEN, "Have `torchaudio` check the version"),
        (("flash-attn", "2.7.4.post1", "2.5.1"), Pairing.FITS, "Have `flash-attn` check the version"),
        (("torchaudio", "2.5.1", "2.6.0.dev20241001"), Pairing.UNKNOWN, "Have `torchaudio` check"),
        (("acme", "1.0", "2.5.1"), Pairing.UNKNOWN, "Tie each build of `acme` to its `torch`"),
    ],
)  # fmt: skip
def test_the_published_wheels_decide_the_cell_and_the_change(pair, verdict, title):
    summary = summary_of(report(*pair))
    (grid,), (change,) = grids(summary), changes(summary)
    assert [cell[1:] for cell in grid.rows[pair[1] or "not given"]] == [(verdict, summary.issues)]
    assert change.title.startswith(title)


def test_the_grid_orders_releases_and_always_has_the_newest():
    pairs = [("2.2.2", "2.10.0"), ("2.2.2", "2.10.0"), ("", "2.4.1"), ("2.4.1", ""), ("", "")]
    summary = summary_of(*(report("torchaudio", *pair) for pair in pairs))
    (grid,) = grids(summary)
    assert grid.host_releases == ["2.4.1", "2.10.0", "not given"]
    assert [
        (release, [len(cell.issues) for cell in row]) for release, row in grid.rows.items()
    ] == [
        (summary.wheels.newest("torchaudio").version, [0, 0, 0]),
        ("2.4.1", [0, 0, 1]),
        ("2.2.2", [0, 2, 0]),
        ("not given", [1, 0, 1]),
    ]
    assert grid.rows["2.4.1"][0].pairing is Pairing.FITS


def test_every_report_about_a_package_is_in_one_cell():
    reports = [report("acme", f"1.{minor}", "2.6") for minor in range(50)]
    others = [report("acme", "1.0.0", "2.6.0"), report("acme", "1.0", "", host="")]
    (grid,) = grids(summary_of(*reports, *others))
    assert grid.host_releases == ["2.6.0", "other"]
    counts = {release: [len(cell.issues) for cell in row] for release, row in grid.rows.items()}
    assert (counts["1.0.0"], counts["other"], len(counts)) == ([2, 1], [10, 0], 41)
    assert sum(map(sum, counts.values())) == grid.reports == 52


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (report("torchaudio", "2.5.1", "2.5.1"), "no change"),
        (report("a", "", "", cause=Cause.SYSTEM_RUNTIME, need="GLIBC_2.34", is_built_locally=True), "no change"),
        (report("", "", "", cause=Cause.GPU_ARCHITECTURE, need="code for an AMD GPU"), "no change"),
        (report("a", "", "", cause=Cause.MISSING_LINK, stage=Stage.LINK), "link errors"),
        (report("a", "", "", certainty=Certainty.UNSURE), "unsure"),
    ],
)  # fmt: skip
def test_a_report_that_no_change_would_have_prevented_has_its_reason(fields, reason):
    summary = summary_of(fields)
    ((given, issues),) = left_out(summary, []).items()
    assert (changes(summary), reason in given, issues) == ([], True, summary.issues)


def test_the_hosts_that_reporters_had_add_up():
    hosts = ("2.1.0", "2.2.0", "2.3.0", "2.4.0", "2.5.0", "")
    (change,) = changes(summary_of(*(report("a", "", host) for host in hosts)))
    assert sum(map(int, re.findall(r"\((\d+)\)", change.text))) == len(hosts)


def test_the_change_that_covers_the_most_reports_is_first_and_guesses_do_not_count():
    guess = report("b", "", "", certainty=Certainty.UNSURE)
    summary = summary_of(report("b", "", ""), guess, guess, *[report("a", "", "2.5.1")] * 2)
    first, second = changes(summary)
    assert ("`a`" in first.title, len(first.issues), len(second.issues)) == (True, 2, 1)
    assert first.text.endswith("Reporters had `torch` `2.5` (2).")


@pytest.mark.parametrize("cause", Cause)
def test_each_cause_is_explained_and_has_advice_for_a_package_that_does_not_load(cause):
    need = {"need": "GLIBC_2.34", "kind": FailureKind.LIBRARY}
    (change,) = changes(summary_of(report("acme", "", "", cause=cause, **need)))
    assert "`acme`" in change.title
    assert EXPLANATIONS[cause].endswith(".")


@pytest.mark.parametrize("cause", Cause)
@pytest.mark.parametrize("where", [{"stage": Stage.LINK}, {"is_python_package": False}])
def test_what_is_not_a_python_package_gets_no_advice_about_wheels_or_imports(cause, where):
    for change in changes(
        summary_of(report("main", "", "", cause=cause, need="GLIBC_2.34", **where))
    ):
        assert not re.search("wheel|import", change.title + change.text, re.IGNORECASE)


def test_a_framework_is_not_told_to_pin_or_import_itself():
    summary = summary_of(report("torch", "2.5.1", "2.5.1"))
    assert (changes(summary), grids(summary)) == ([], [])


def test_every_template_names_only_traits_that_exist_and_names_that_its_title_has():
    known = traits(BLANK, summary_of().wheels)
    for template in change_templates():
        assert set(template.when) <= set(known)
        assert set(re.findall("{.*?}", template.text)) <= set(re.findall("{.*?}", template.title))
        assert template.title.format(package=1, host=1, host_series=1, need=1)


def test_no_two_causes_or_kinds_share_a_term():
    assert len({term(value) for value in (*Cause, *FailureKind)}) == len(Cause) + len(FailureKind)


@pytest.mark.parametrize(
    ("unread", "named"),
    [
        (["a"], "`a` may show an exact fix for 1 report."),
        (["a", "", "cb", "b"], "`b`, `a` and `c` may show an exact fix for 3 reports."),
        (["abcdefg"], "`a`, `b`, `c`, `d`, `e` and 2 other packages may show"),
    ],
)
def test_the_hint_names_the_packages_to_look_up_with_the_most_reported_first(unread, named):
    assert f"wheels of {named}" in summary_of(*({"unread": tuple(one)} for one in unread)).hint
    assert summary_of({}).hint == ""
