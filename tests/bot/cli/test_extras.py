import sys


def test_a_missing_extra_is_named_with_its_remedy(triage, monkeypatch):
    monkeypatch.setitem(sys.modules, "waitress", None)
    result = triage("serve")
    assert (result.exit_code, "This needs waitress." in result.stderr) == (2, True)
    assert "pipx install --force '.[all]'" in result.stderr
