"""Which files and which declared ranges decide whether a target fails."""

import json
import shutil

import pytest

from bot.render import doctor
from classifier.diagnose import diagnose
from classifier.doctor.planning import plan
from classifier.values.diagnosis import Certainty
from classifier.values.failure import Clue
from classifier.values.report import Report
from knowledge_base.values.need import Guarded, Requires, VersionCheck
from tests.lab.failures import AFTER_TORCH, HAS_WHAT, USES_WHAT
from tests.lab.lab import calls, defines, missing, rpath
from tests.programs import program

RERAISED = "try:\n    from . import _core as core\n\nexcept ImportError:\n    warn()\n    raise\n"


def lacking_a_library(lab, name):
    lab.module(name, "", links=[lab.library(lab.root / "libabsent.so.5", "")])


def certainty(lab, *targets):
    return plan(lab.examine(*targets)).diagnoses[0].certainty


def test_a_core_that_most_modules_need_is_not_optional(lab):
    lab.package("", init="")
    lacking_a_library(lab, "demo/_core.so")
    lab.write("demo/Image.py", RERAISED)
    lab.write("demo/Draw.py", "from . import (\n    Image,  # It holds the core.\n)")
    lab.write("demo/features.py")
    assert certainty(lab) is Certainty.LIKELY
    assert certainty(lab, "demo.Image") is Certainty.CERTAIN
    lab.write("demo/Image.py", RERAISED.replace("raise", "pass"))
    assert lab.examine().is_healthy


def test_a_back_end_that_only_its_own_module_imports_is_optional(lab):
    lab.package("")
    lacking_a_library(lab, "demo/libs/_tensor.so")
    for name, text in (("tensor", "import demo.libs._tensor"), ("fft", ""), ("linalg", "")):
        lab.write(f"demo/{name}.py", text)
    assert lab.examine().is_healthy
    lab.write("demo/__init__.py", "from .tensor import *")
    assert certainty(lab) is Certainty.CERTAIN


def test_a_file_that_may_not_be_loaded_is_never_certain(lab):
    lab.package("")
    lab.module("demo/_extra.so", calls("_PyGen_Send"))
    assert certainty(lab) is Certainty.LIKELY
    lab.write("demo/__init__.py", "load('_extra')")
    assert certainty(lab) is Certainty.CERTAIN


def test_a_module_for_another_python_that_nothing_imports_is_a_note(lab):
    lab.package("")
    lab.module("demo/extra.cpython-39-x86_64-linux-gnu.so", "")
    assert lab.examine().is_healthy
    assert "is for another release" in lab.examine().notes[0]


def test_of_one_library_for_each_host_release_only_the_installed_ones_counts(lab):
    c10 = lab.torch("2.5.1", HAS_WHAT)
    lab.write("demo/__init__.py", "import torch\nload(f'torch-{release}/libops.so')")
    for release in ("2.1", "2.2"):
        lab.library(f"demo/torch-{release}/libops.so", calls("_ZN3c104goneEv"), links=[c10])
    (failure,) = lab.examine().failures
    assert (failure.clue, failure.proof.built_for[-1]) == (Clue.NO_BUILD, "2.2.2")
    lab.library("demo/torch-2.5/libops.so", USES_WHAT, links=[c10])
    assert lab.examine().is_healthy


def test_a_hosts_mismatch_comes_before_a_library_that_the_package_may_load_itself(lab):
    tbb = lab.library(lab.root / "env/lib/libtbb.so.99", "")
    lab.package(USES_WHAT, links=[lab.torch("2.3.1", ""), tbb], init=AFTER_TORCH)
    assert [each.clue for each in lab.examine().failures] == [Clue.OTHER_RELEASE, Clue.OFF_THE_PATH]
    lab.write("demo/_load.py", "CDLL(Path(sys.prefix, 'lib', 'libtbb.so.99'))")
    assert [each.clue for each in lab.examine().failures] == [Clue.OTHER_RELEASE]


def test_a_back_end_stays_optional_beside_a_core_for_another_host(lab):
    lab.package(USES_WHAT, links=[lab.torch("2.3.1", "")], init="import torch\nload('_video')")
    lacking_a_library(lab, "demo/_video.so")
    assert [each.clue for each in lab.examine().failures] == [Clue.OTHER_RELEASE]


def test_a_bridge_to_a_host_that_is_loaded_on_demand_is_a_note(lab):
    lab.torch("2.5.1", HAS_WHAT)
    lab.package("")
    lab.module("demo/_bridge.so", USES_WHAT)
    assert lab.examine().is_healthy
    lab.write("demo/__init__.py", "import torch\nload('_bridge')")
    assert lab.examine().failures[0].clue is Clue.NOT_GLOBAL


def test_a_violated_range_fails_a_named_target_and_is_a_note_in_a_survey(lab):
    for name, requires in (("demo", ["middle", "pure<1", "absent"]), ("middle", ["fast<=0.4.30"])):
        lab.write(f"{name}.py")
        lab.distribution(name, "1.0", f"{name}.py", requires=requires)
    lab.distribution("pure", "2.0")
    lab.distribution("fast", "0.4.38", lab.module("fast.so", "").name)
    (failure,) = (examination := lab.examine()).failures
    assert (failure.distribution, failure.need) == ("middle", Requires("fast", "<=0.4.30"))
    (diagnosis,) = plan(examination).diagnoses
    assert diagnosis.reason == "`middle` requires `fast<=0.4.30`, and `0.4.38` is installed."
    assert diagnosis.certainty is Certainty.LIKELY
    assert lab.examine("fast").is_healthy
    assert (survey := lab.examine(None)).is_healthy
    assert "`middle` requires `fast<=0.4.30`" in survey.notes[0]


@pytest.mark.parametrize(("holder", "package"), [("scipy", "numpy"), ("demo", "secret")])
def test_a_violated_range_is_pasted_with_only_the_names_that_are_known(lab, holder, package):
    lab.distribution(
        holder, "1.11.4", lab.module(f"{holder}.so", "").name, requires=[f"{package}<1.28"]
    )
    lab.distribution(package, "2.0.0")
    for target in (None, holder):
        public = doctor.for_the_public(lab.examine(target), lab.root)
        pasted = doctor.render_markdown(public, plan(public) if public.failures else None)
        assert "secret" not in pasted
    diagnosis = diagnose(Report(body=pasted))
    commands = "".join(fix.command or "" for fix in diagnosis.fixes)
    assert ("numpy" in commands) == (package == "numpy")


def conda_record(lab, name, version, *paths, depends=()):
    files = [str(path.relative_to(lab.root / "env")) for path in paths]
    record = {"name": name, "version": version, "depends": depends, "files": files}
    lab.write(lab.root / f"env/conda-meta/{name}-{version}-0.json", json.dumps(record))


@pytest.mark.parametrize(
    ("depends", "violated"),
    [
        ("libtiff >=4.3.0,<4.4.0a0", ">=4.3.0,<4.4.0a0"),
        ("libtiff 4.3.* *_cpu", "==4.3.*"),
        ("libtiff=4.3", "==4.3.*"),
        ("libtiff 4", "==4"),
        ("libtiff 4.6*", None),
        ("libtiff >=4.*", None),
        ("libtiff 4.3|4.6", None),
        ("libtiff >=9e", None),
    ],
)
def test_condas_ranges_are_followed(lab, depends, violated):
    conda_record(lab, "libtiff", "4.6.0")
    metadata = lab.distribution("demo", "1", "demo/__init__.py", installer="conda")
    files = (lab.package(""), metadata / "RECORD")
    conda_record(lab, "py-demo", "1", *files, depends=[depends, "__glibc >=2.17"])
    needs = [(each.distribution, each.need) for each in lab.examine().failures]
    assert needs == ([("demo", Requires("libtiff", violated))] if violated else [])


def test_a_range_that_explains_a_missing_library_comes_first_even_in_a_survey(lab):
    old = lab.library(lab.root / "libtiffy.so.5", "")
    conda_record(lab, "libtiffy", "4.6", lab.library(lab.root / "env/lib/libtiffy.so.6", ""))
    conda_record(lab, "demo", "1", lab.package("", links=[old]), depends=["libtiffy <4.4"])
    first, second = lab.examine(None).failures
    assert (first.need, first.proof.is_certain) == (Requires("libtiffy", "<4.4"), True)
    assert second.library == "libtiffy.so.5"


def test_what_was_forced_out_of_conda_is_put_back_by_conda(lab):
    conda_record(lab, "libblassy", "3", depends=["libopen >=0.3"])
    native = lab.package("", links=[lab.library(lab.root / "libcblas.so.93", "")])
    conda_record(lab, "demo", "1", native, depends=["libblassy", "__glibc >=2.17"])
    assert plan(lab.examine()).fixes[0].command == 'conda install --yes "libopen>=0.3"'


def test_a_requirement_that_is_absent_may_hold_the_missing_library(lab):
    lab.package("", links=[lab.library(lab.root / "libparts.so.5", "")])
    metadata = lab.distribution("demo", "1", "demo/_native.so", requires=["demo-parts>=5"])
    assert plan(lab.examine()).fixes[0].command == 'python -m pip install "demo-parts>=5"'
    lab.write(metadata / "direct_url.json", '{"url": "file:///wheels/demo-1-py3-none-any.whl"}')
    assert "demo-parts" not in str(plan(lab.examine()).diagnoses[0].fixes)


@pytest.mark.parametrize("loss", ["cut short", "uninstalled with a twin", "slimmed"])
def test_a_distribution_that_lost_its_files_is_installed_again(lab, loss):
    native, extra = lab.package(""), lab.module("demo/_tests.so", "")
    lab.distribution("demo", "1", "demo/__init__.py", "demo/_native.so", "demo/_tests.so")
    extra.unlink()
    if loss == "cut short":
        native.write_bytes(native.read_bytes()[:2000])
    elif loss != "slimmed":
        shutil.rmtree(native.parent)
    works = not lab.run(lab.python, "-c", "import demo").returncode
    assert lab.examine().is_healthy == lab.examine(None).is_healthy == works == (loss == "slimmed")
    if not works:
        command = plan(lab.examine()).fixes[0].command
        assert command.endswith("--force-reinstall --no-deps --no-cache-dir demo==1")


def test_an_add_on_is_held_against_the_node_on_path(lab):
    node = program("node")
    lab.variables["PATH"] = str(node.parent)
    running = lab.run(node, "-p", "process.versions.modules").stdout.strip()
    addon = lab.library(lab.root / "addon.node", calls("napi_create_object"))
    assert lab.examine(addon).is_healthy
    lab.library(addon, calls("napi_no_such_function"))
    assert missing(lab.examine(addon)) == {"napi_no_such_function"}
    lab.library(addon, defines("node_register_module_v64"))
    assert "self-register" in lab.run(node, "-e", f"require('{addon}')").stderr
    assert lab.examine(addon).failures[0].need == VersionCheck(Guarded.NODE, "64", running)


def test_a_plug_in_is_checked_but_for_the_symbols_of_its_program(lab):
    dependency = lab.library(lab.root / "libdep.so.1", "")
    source = calls("Perl_newSViv", "unknown_to_all")
    plug_in = lab.library(lab.root / "XS.so", source, rpath("$ORIGIN"), links=[dependency])
    assert (examination := lab.examine(plug_in)).is_healthy
    assert "the program which loads: `XS.so`" in examination.unchecked[0]
    dependency.unlink()
    assert missing(lab.examine(plug_in)) == {"libdep.so.1"}


def without_a_version_table(lab, path):
    lab.library(path, defines("dep"), "-nostdlib")


def a_pie_program(lab, path):
    shutil.copy(shutil.which("true"), path)


def for_freebsd(lab, path):
    path.write_bytes((data := path.read_bytes())[:7] + b"\x09" + data[8:])


def a_folder(lab, path):
    path.unlink()
    path.mkdir()


@pytest.mark.parametrize("spoil", [without_a_version_table, a_pie_program, for_freebsd, a_folder])
def test_what_glibc_stops_at_hides_a_good_copy(lab, spoil):
    script = "DEP_1 { global: *; };"
    first, good = (
        lab.library(lab.root / folder / "libdep.so.1", defines("dep"), version_script=script)
        for folder in ("first", "good")
    )
    lab.package(calls("dep"), rpath(f"{first.parent}:{good.parent}"), links=[good])
    assert lab.examine().is_healthy
    spoil(lab, first)
    assert lab.run(lab.python, "-c", "import demo").returncode
    assert not (examination := lab.examine()).is_healthy
    assert str(first) in str([*examination.damaged, *examination.failures])


def test_an_add_on_under_node_modules_is_rebuilt_with_npm(lab):
    lab.variables["PATH"] = str(program("node").parent)
    addon = lab.library(
        lab.root / "node_modules/acme/acme.node", defines("node_register_module_v64")
    )
    assert plan(lab.examine(addon)).fixes[0].command == "npm rebuild"


def test_a_missing_library_is_installed_with_this_machines_package_manager(lab, monkeypatch):
    monkeypatch.setattr(
        "platform.freedesktop_os_release", lambda: {"PRETTY_NAME": "Fedora Linux 41"}
    )
    dependency = lab.library(lab.root / "gone/libportaudio.so.2", "")
    plug_in = lab.library(lab.root / "sound.so", "", links=[dependency])
    dependency.unlink()
    assert "dnf install" in plan(lab.examine(plug_in)).fixes[0].command
