"""What a repository's packaging files tell, with no config."""

import pytest

from bot.config import load_local
from classifier.diagnose import diagnose
from classifier.values.report import Report
from knowledge_base.values.platform import LINUX_X86_64, Platform, Processor, System

PYPROJECT = """
[project]
name = "Acme_Kernels"
dependencies = ["torch >=2.4, <2.7", "NumPy<2", "tqdm", "triton==3.1; sys_platform == 'linux'"]
"""
OLD_VISION = Report(
    body="Python 3.11.9\ntorch==2.5.1\ntorchvision==0.19.1\n"
    "RuntimeError: operator torchvision::nms does not exist"
)


@pytest.fixture
def project(tmp_path):
    def project(**files):
        for name, text in files.items():
            path = tmp_path / "checkout" / name.replace("__", "/").replace("_", ".")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_local(tmp_path / "checkout")[1]

    return project


@pytest.fixture
def read(project):
    def read(platform=LINUX_X86_64, python="3.11", **files):
        found = project(**files)
        pins = found.requires.on(platform, python)
        return found.publishes, {one.package: one.specifier for one in pins}

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pyproject_names_the_package_and_outranks_a_lock_file(read, encoding):
    data = PYPROJECT.replace("\n", "\r\n").encode(encoding)
    assert read(pyproject_toml=data, requirements_txt="torch==2.5.1") == (
        ("acme-kernels",),
        {"torch": "<2.7,>=2.4", "numpy": "<2", "triton": "==3.1"},
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_are_read_as_pip_reads_them(read, tmp_path, encoding, line_end):
    (tmp_path / "secret.txt").write_text("outside==1")
    lines = (
        "# pins",
        "--extra-index-url https://wheels.example/cu121",
        "torch==2.5.1+cu121  # the GPU build",
        "numpy>=1.24 \\",
        "    --hash=sha256:00",
        "scipy<1.14 --config-settings=setup-args=-Dblas=mkl",
        "-e .",
        "kernels @ https://wheels.example/kernels.whl",
        "-c more/common.txt",
    )
    found = read(
        requirements_txt=line_end.join(lines).encode(encoding),
        more__common_txt="numpy<2\n-r ../requirements.txt\n-r ../../secret.txt",
    )
    assert found == ((), {"torch": "==2.5.1+cu121", "numpy": "<2,>=1.24", "scipy": "<1.14"})


def test_poetry_names_its_package_too(read):
    assert read(pyproject_toml='[tool.poetry]\nname = "Acme"') == (("acme",), {})


@pytest.mark.parametrize(
    "more",
    [
        'classifiers = ["Private :: Do Not Upload"]',
        "[tool.uv]\npackage = false",
        "[tool.poetry]\npackage-mode = false",
    ],
)
def test_an_application_publishes_nothing(read, more):
    publishes, requires = read(pyproject_toml=PYPROJECT + more)
    assert (publishes, requires["numpy"]) == ((), "<2")


@pytest.mark.parametrize(
    "text",
    ["[project", '[project]\nname = "a; b"', "project = 1", "a = " + "[" * 9000, "#" * 600_000],
    ids=["syntax", "name", "type", "deep", "large"],
)
def test_a_bad_pyproject_may_pin_anything(project, text):
    diagnosis = diagnose(OLD_VISION, project(pyproject_toml=text))
    assert not any("==0" in (fix.command or "") for fix in diagnosis.fixes)
    assert "the pins in `pyproject.toml` cannot be read" in diagnosis.reason


@pytest.mark.parametrize(
    ("lines", "is_advised", "is_explained"),
    [
        ("torchvision>=0.15", True, False),
        ("torchvision<0.20", False, False),
        ("torchvision<0.20; sys_platform == 'linux'", False, False),
        ("torchvision<0.20; sys_platform == 'win32'", True, False),
        ("torchvision<0.20; python_version < '3.11'", True, False),
        ("torchvision<=0.19.*", False, True),
        ("TorchVision=0.19.1=py311", False, True),
        ("torchvision<0.20; os_name ~= 'posix'", False, True),
        ("tqdm>=4.*\n./vendored\ngit+https://example.org/a#egg=a", True, False),
        ("-r https://example.org/pins.txt", False, True),
        ("-r ../outside.txt", False, True),
        pytest.param("#" * 600_000, False, True, id="large"),
    ],
)
def test_a_fix_keeps_within_what_is_or_may_be_pinned(project, lines, is_advised, is_explained):
    diagnosis = diagnose(OLD_VISION, project(requirements_txt=lines))
    assert any("torchvision==0.20" in (fix.command or "") for fix in diagnosis.fixes) == is_advised
    assert ("cannot be read" in diagnosis.reason) == is_explained


def test_on_an_unknown_python_every_pin_that_may_hold_does(read):
    lines = "numpy<2; python_version < '3.10'\nscipy<1; python_version < '3'"
    assert read(python=None, requirements_txt=lines)[1] == {"numpy": "<2"}


@pytest.mark.parametrize(
    ("constraint", "specifier"),
    [
        ('"^1.2.3"', "<2,>=1.2.3"),
        ('"^0.2.3"', "<0.3,>=0.2.3"),
        ('"^0.0.3"', "<0.0.4,>=0.0.3"),
        ('"^0.0"', "<0.1,>=0.0"),
        ('"^0"', "<1,>=0"),
        ('"^3.0a3"', "<4,>=3.0a3"),
        ('"~1.2.3"', "<1.3,>=1.2.3"),
        ('"~1"', "<2,>=1"),
        ('"~=1.2"', "~=1.2"),
        ('"1.2.*"', "==1.2.*"),
        ('"2.5.1+cu121"', "==2.5.1+cu121"),
        ('">= 1.2, < 1.5"', "<1.5,>=1.2"),
        ('">=1.2 <1.5"', "<1.5,>=1.2"),
        ('"*"', None),
        ('{git = "https://example.org/a.git"}', None),
        ('{version = "^1", optional = true}', None),
        ('{version = "^1", platform = "darwin"}', None),
        ('{version = "^1", markers = "os_name == \'nt\'", source = "gpu"}', "<2,>=1"),
        ('[{version = "1", python = "<3.9"}, {version = "2", python = "~2.7 || ^3.9"}]', "==2"),
    ],
)
def test_poetrys_constraints(read, constraint, specifier):
    text = f'[tool.poetry.dependencies]\npython = "^3.9"\nMesh_Core = {constraint}'
    found = read(Platform(System.WINDOWS, Processor.X86_64), pyproject_toml=text)
    assert found[1] == ({"mesh-core": specifier} if specifier else {})


def test_config_check_names_a_pin_that_is_not_read(project, triage, tmp_path):
    project(pyproject_toml='[tool.poetry.dependencies]\nnumpy = "^1 || ^2"', symtriage_yml="")
    result = triage("config", "check", tmp_path / "checkout/symtriage.yml")
    assert (result.exit_code, "the pin on `numpy`" in result.stderr) == (0, True)


def test_the_folder_that_a_command_happens_to_run_in_is_not_the_project(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(PYPROJECT)
    monkeypatch.chdir(tmp_path)
    assert load_local()[1].publishes == ()
