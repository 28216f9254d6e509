"""The first fix for each kind of report."""

import re

import pytest
from msgspec.structs import replace

from bot.render.comment import render_comment
from classifier.advice.planners.builds import replace_provider_alone
from classifier.solving.check import Objection, objection_to
from classifier.values.plan import Install, Plan, Requirement
from classifier.values.project import BadRelease, ConfirmedPin, Project, ProjectFix
from knowledge_base.values.causes import Cause
from knowledge_base.values.wheel_name import build_named
from tests.classifier.reporting import (
    NEW_ERROR,
    OLD_ERROR,
    REPLACE,
    SET_DEVICE,
    SITE,
    about,
    diagnosed,
    first_command,
    missing,
    problem_of,
    undefined,
)

PIP = "python -m pip install"
INDEX = "--index-url https://download.pytorch.org/whl/"
AUDIO, VISION = "torchaudio/lib/libtorchaudio.so", "torchvision/_C.so"
FLASH = "flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so"
NMS = "RuntimeError: operator torchvision::nms does not exist\n"
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device\nPython 3.11\n"
NUMPY_1 = f'File "{SITE}/pandas/__init__.py", line 8\nValueError: numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 from PyObject\n'
JIT_LINK = (
    "torch/lib/../../nvidia/cusparse/lib/libcusparse.so.12",
    "__nvJitLinkComplete_12_4, version libnvJitLink.so.12",
)
CONDA = "/opt/miniconda3/envs/a/lib"

FIRST_FIXES = {
    "keeps the host": (undefined(AUDIO, SET_DEVICE, "torch 2.4.1"), f"{REPLACE} torchaudio==2.4.1"),
    "keeps the flavour": (undefined(VISION, SET_DEVICE, "torch 2.4.1+cu118"), f"{REPLACE} torchvision==0.19.1 {INDEX}cu118"),
    "follows a CPU host": (f"{NMS}torch==2.5.1+cpu\ntorchvision==0.20.1", f"{REPLACE} torchvision==0.20.1 {INDEX}cpu"),
    "follows the default host": (f"{NMS}torch==2.5.1\ntorchvision==0.20.1+cpu", f"{REPLACE} torchvision==0.20.1"),
    "follows the host's CUDA": (f"{NMS}torch==2.5.1+cu118\ntorchvision==0.20.1+cu121", f"{REPLACE} torchvision==0.20.1 {INDEX}cu118"),
    "takes the last fix of a release": (undefined("xformers/_C.so", OLD_ERROR, "torch==2.8.0\nxformers==0.0.28"), f"{REPLACE} xformers==0.0.32.post2"),
    "takes the first release for a run's first host": (undefined("torchao/_C.abi3.so", NEW_ERROR, "torch==2.4.1\ntorchao==0.11.0"), f"{REPLACE} torchao==0.4.0"),
    "brings a partner": (undefined("torchrl/_torchrl.so", NEW_ERROR, "torch==2.4.1\ntorchrl==0.8.1"), f'{PIP} torchrl==0.5.0 "tensordict==0.5.*" torch==2.4.1'),
    "moves the host where no release fits": (undefined("torchtext/lib/libtorchtext.so", SET_DEVICE, "torch 2.5.1"), f"{PIP} torch==2.3.1 torchtext==0.18.0"),
    "moves companions with the host": (undefined("awq_ext.so", "_ZN3c106detail23torchInternalAssertFailEPKcS2_jS2_RKSs", "torch==2.8.0\ntorchvision==0.23.0\nautoawq-kernels==0.0.9"), f"{PIP} torch==2.5.1 torchvision==0.20.1"),
    "respects another package's pin": (f"{NMS}torch==2.8.0\ntorchvision==0.22.0\nvllm==0.9.2\nPython 3.11", f"{PIP} torch==2.7.0"),
    "leaves conda to conda": (undefined(VISION, SET_DEVICE, "[conda] pytorch   2.4.1   py3.11_cuda12.1_cudnn9.1.0_0   pytorch"), "conda install --yes --force-reinstall --channel pytorch torchvision pytorch=2.4.1"),
    "lets the installer pair": (undefined(VISION, SET_DEVICE), f'{PIP} torchvision "torch==$VERSION"'),
    "lets vLLM bring its host": (undefined("vllm/_C.abi3.so", SET_DEVICE, "vllm==0.4.0"), f"{PIP} vllm==0.4.0"),
    "names one file": (undefined(FLASH, SET_DEVICE, "torch==2.4.1\nflash-attn==2.6.3"), "/v2.6.3/flash_attn-2.6.3+cu123torch2.4cxx11abiFALSE-cp311-cp311-linux_x86_64.whl"),
    "lets the build fetch the file": (undefined(FLASH, SET_DEVICE, "flash-attn==2.6.3"), f"MAX_JOBS=4 {REPLACE} --no-cache-dir --no-build-isolation --no-binary flash-attn flash-attn==2.6.3"),
    "uses the page of wheels": (undefined("torch_scatter/_version_cuda.so", SET_DEVICE, "torch 2.4.1+cu121\ntorch-scatter 2.1.2"), "--find-links https://data.pyg.org/whl/torch-2.4.0+cu121.html torch-scatter==2.1.2"),
    "has only the page": (undefined("libpyg.so", SET_DEVICE, "torch 2.4.1+cu121"), "--no-index --find-links https://data.pyg.org/whl/torch-2.4.0+cu121.html pyg-lib"),
    "rebuilds a checkout in place": (f"/src/ops/_C.cpython-311-x86_64-linux-gnu.so: undefined symbol: {SET_DEVICE}", f"rm -rf build\n{REPLACE} --no-cache-dir --no-build-isolation --editable ."),
    "clears a cache": (f"/root/.cache/torch_extensions/a/a.so: undefined symbol: {SET_DEVICE}", "rm -rf ~/.cache/torch_extensions /tmp/torch_extensions"),
    "renames a reporter's folder": (f"/home/user/a/build/k_cuda.so: undefined symbol: {SET_DEVICE}", 'mv "$HOME/a/build" "$HOME/a/build.old"'),
    "unsets a path of one folder": (undefined(*JIT_LINK, "LD_LIBRARY_PATH=/usr/local/cuda/lib64"), "unset LD_LIBRARY_PATH"),
    "stops a preload": (undefined(*JIT_LINK, "LD_LIBRARY_PATH=\nLD_PRELOAD=/opt/libnvJitLink.so.12"), "unset LD_PRELOAD"),
    "restores a pin": (undefined("torch/lib/libtorch_cuda.so", "ncclCommRegister", "torch==2.4.1\nLD_LIBRARY_PATH=\nLD_PRELOAD=\n"), f"{REPLACE} --no-cache-dir nvidia-nccl-cu12==2.20.5"),
    "restores a pin that is not known": (undefined("torch/lib/../../nvidia/cusparse/lib/libcusparse.so.12", "__nvJitLinkComplete_12_4, version libnvJitLink.so.12", "LD_LIBRARY_PATH=\n"), f"nvidia-nvjitlink-cu12\n{PIP} torch"),
    "restores the NCCL that is pinned": (undefined("torch/lib/libtorch_cuda.so", "ncclCommRegister", "LD_LIBRARY_PATH=\n"), f"{PIP} torch"),
    "aligns a partner": (undefined("PyQt6/QtGui.abi3.so", "_ZN5QFont11tagToStringEj, version Qt_6", "PyQt6==6.6.1\nPyQt6-Qt6==6.9.1"), f'{PIP} "pyqt6-qt6==6.6.*"'),
    "preloads conda's runtime": (f"/lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by {CONDA}/libicuuc.so.75)", f'export LD_PRELOAD="{CONDA}/libstdc++.so.6${{LD_PRELOAD:+:$LD_PRELOAD}}"'),
    "updates conda's runtime": (f"{CONDA}/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by {CONDA}/python3.11/site-packages/a/_a.so)", 'conda-forge "libstdcxx-ng>=12"'),
    "upgrades past a dropped function": (undefined("typed_ast/_ast3.cpython-311-x86_64-linux-gnu.so", "_PyUnicode_DecodeUnicodeEscape"), f"{PIP} --upgrade typed-ast"),
    "goes back to NumPy 1": (NUMPY_1, f'{PIP} "numpy<2"'),
    "upgrades NumPy": (NUMPY_1.replace("dtype", "ndarray").replace("96", "88").replace("got 88", "got 80"), f'{PIP} "numpy>=1.20,<2"'),
    "upgrades the package where NumPy must stay": (f"{NUMPY_1}pandas==2.0.3\nnumpy==2.2.6\nopencv-python==4.12.0.88", f"{PIP} pandas==2.2.3"),
    "does without a library": (missing("cv2", "libGL.so.1", "opencv-python==4.10.0.84"), f"{REPLACE} opencv-python-headless==4.10.0.84"),
    "installs from apt": (missing("acme", "libGL.so.1", "Ubuntu 22.04"), "sudo apt-get update && sudo apt-get install -y libgl1"),
    "installs from apk": (missing("acme", "libgomp.so.1", "Alpine, in Docker"), "apk add so:libgomp.so.1"),
    "installs from dnf": (missing("acme", "libgomp.so.1", "Fedora 40"), 'sudo dnf install -y "libgomp.so.1()(64bit)"'),
    "adds the folder that is shown": (missing("acme", "libacme.so.2", "$ find / -name 'libacme*'\n/opt/acme/lib/libacme.so.2"), 'export LD_LIBRARY_PATH="/opt/acme/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'),
    "takes the release for this CUDA": (missing("onnxruntime", "libcublasLt.so.11", "onnxruntime-gpu==1.17.1\ntorch==2.4.1"), f"{PIP} onnxruntime-gpu==1.19.2"),
    "moves to a build for a new card": (f"{NO_KERNEL}RTX 5090\ntorch==2.5.1\ntorchvision==0.20.1", f"{PIP} torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0"),
    "keeps the release for an old card": (f"{NO_KERNEL}GTX 1080\ntorch==2.8.0", f"{PIP} torch==2.8.0+cu126 torchvision==0.23.0+cu126 torchaudio==2.8.0+cu126 {INDEX}cu126"),
    "keeps the release for an old driver": ("RuntimeError: The NVIDIA driver on your system is too old (found version 11080).\ntorch==2.4.1", f"torch==2.4.1+cu118 torchvision==0.19.1+cu118 torchaudio==2.4.1+cu118 {INDEX}cu118"),
    "matches the compiler": ("RuntimeError: The detected CUDA version (11.8) mismatches the version that was used to compile PyTorch (12.1).\ntorch==2.4.1", f"{INDEX}cu118"),
    "takes a portable package's demanding build for conda's": (f"ImportError: /lib/x86_64-linux-gnu/libstdc++.so.6: version `CXXABI_1.3.15' not found (required by {SITE}/scipy/_core.cpython-311-x86_64-linux-gnu.so)", '"$CONDA_PREFIX/lib/libstdc++.so.6${LD_PRELOAD:+:$LD_PRELOAD}"'),
    "moves what the traceback shows to be running": (f'File "{SITE}/vllm/worker.py", line 1\n  File "{SITE}/torch/nn/linear.py", line 1\n{NO_KERNEL}RTX 5090\ntorch==2.5.1', "vllm==0.11.0"),
    "clears a cache that lacks its library": ("OSError: /root/.cache/torch_extensions/py310_cu124/acme/acme.so: cannot open shared object file: No such file or directory", "/torch_extensions"),
    "takes the first release for the card where none is given": (f"{NO_KERNEL}RTX 5080", f"{PIP} torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0"),
    "moves TensorFlow for an old card": (f'File "{SITE}/tensorflow/python/eager/execute.py", line 1\nInternalError: no kernel image is available for execution on the device\nGTX 960\ntensorflow==2.18.0', f'{PIP} "tensorflow[and-cuda]==2.16.2"'),
    "keeps a host for the CPU": (undefined("torchtext/lib/libtorchtext.so", OLD_ERROR, "torch 2.7.1+cpu\ntorchtext 0.18.0"), f"{PIP} torch==2.3.1 {INDEX}cpu"),
    "upgrades partners together": (undefined("PyQt6/QtGui.abi3.so", "_ZN5QFont11tagToStringEj, version Qt_6"), "--upgrade pyqt6 pyqt6-qt6"),
    "passes over a release for a later host": (undefined(VISION, SET_DEVICE, "torch==2.14.1"), "torchvision==0.29.1"),
    "rebuilds a module that is in no package": (undefined("blur_ops.cpython-311-x86_64-linux-gnu.so", SET_DEVICE, "torch 2.5.1"), "--no-build-isolation ."),
    "restores a wheel that was removed": (missing("torch", "libcudnn.so.9"), f"{PIP} torch"),
    "replaces a module that the loader calls missing": (missing("cryptography", f"{SITE}/cryptography/_rust.abi3.so"), '--no-cache-dir "cryptography==$VERSION"'),
    "shuts out a release that declares no host": (undefined(AUDIO, "aoti_torch_abi_version"), "'torchaudio!=2.11.0' \"torch==$VERSION\""),
    "finds the release that had a file, and keeps its flavour": (r'OSError: [WinError 126] Error loading "C:\env\Lib\site-packages\torch\lib\fbgemm.dll" or one of its dependencies.', f'{PIP} torch==2.4.1 --index-url "https://download.pytorch.org/whl/%FLAVOUR%"'),
    "restores pip's library in a conda environment": (f"ImportError: {CONDA}/python3.9/site-packages/torch/lib/libtorch_cuda.so: undefined symbol: ncclCommRegister", f"{PIP} torch"),
    "takes a copied package afresh, whatever its folder": ("ImportError: /srv/vendor/lxml/etree.abi3.so: undefined symbol: PyType_GetName\nPython 3.9", 'fresh-packages${PYTHONPATH:+:$PYTHONPATH}"'),
    "replaces an extension for the CPU": ("NotImplementedError: Could not run 'torchvision::nms' with arguments from the 'CUDA' backend.\ntorch==2.5.1+cu118\ntorchvision==0.20.1+cpu", f"{REPLACE} torchvision==0.20.1 {INDEX}cu118"),
    "installs for this processor": (f"ImportError: {SITE}/lxml/etree.cpython-311-x86_64-linux-gnu.so: wrong ELF class: ELFCLASS32\nlxml==5.3.0", f"{REPLACE} --no-cache-dir lxml==5.3.0"),
}  # fmt: skip


@pytest.mark.parametrize(("report", "ending"), FIRST_FIXES.values(), ids=FIRST_FIXES)
def test_the_first_fix(report, ending):
    assert (first_command(report) or "")[-len(ending) :] == ending


def test_a_library_that_pytorch_brings_is_put_on_the_path_and_not_installed():
    command = first_command(missing("ctranslate2", "libcudnn_ops.so.9", "torch==2.5.1"))
    assert command.startswith('export LD_LIBRARY_PATH="$(ls -d ')


def test_only_what_was_read_is_called_checked():
    assert about(AUDIO, SET_DEVICE, "torch 2.4.1").fixes[0].is_checked
    for rest in ("torch 2.4.1+cu118", "torch 2.4.1+rocm6.1", ""):
        assert not about(AUDIO, SET_DEVICE, rest).fixes[0].is_checked


def test_the_host_moves_for_a_wheel_of_which_no_other_release_is_known():
    [fix] = about("acme/_C.so", SET_DEVICE, "torch 2.4.1, after pip install acme").fixes
    assert fix.command == f'{PIP} torch==2.2.2 "numpy<2"'


def test_a_flavour_that_the_package_lacks_is_not_named():
    diagnosis = about("xformers/_C.so", SET_DEVICE, "torch==2.4.1+cpu")
    assert not re.search(r"xformers.*/whl/cpu", diagnosis.fixes[0].command)


def test_the_table_of_pairs_is_there_whether_or_not_the_host_is_known():
    for rest, summary in (
        ("torch 2.4.1", "On another PyTorch"),
        ("", "The release for each PyTorch"),
    ):
        comment = render_comment(about(VISION, SET_DEVICE, rest))
        assert summary in comment
        assert "| 2.8.0 | 0.23.0 |" in comment


def test_the_table_is_there_for_a_release_that_is_no_longer_published():
    error = "_ZN2at6detail20computeStorageNbytesEN3c108ArrayRefIlEES3_mm"
    report = undefined("fbgemm_gpu/fbgemm_gpu_py.so", error, "fbgemm-gpu==0.1.2").replace(
        "3.11", "3.7"
    )
    assert ("1.11.0+cu115", "0.1.1") in diagnosed(report).pairs.rows


def test_a_bad_release_of_the_host_does_not_stay():
    project = Project(bad_releases=(BadRelease("torch", "==2.4.1", "2.5.1"),))
    fixes = about(AUDIO, SET_DEVICE, "torch==2.4.1\ntorchaudio==2.2.0", project).fixes
    assert fixes[0].command == f"{PIP} torch==2.5.1 torchaudio==2.5.1"
    assert not any("stays as it is" in fix.text for fix in fixes)


def test_a_listed_wheel_that_was_built_on_a_nightly_is_passed_over():
    names = (
        f"flash_attn-{release}+cu122torch2.3cxx11abiFALSE-cp311-cp311-linux_x86_64.whl"
        for release in ("2.5.7", "2.5.9.post1")
    )
    project = Project(builds=tuple(map(asset, names)))
    assert (
        "2.5.9.post1"
        in about(FLASH, SET_DEVICE, "torch==2.3.0\nflash-attn==2.5.7", project).fixes[0].command
    )


def test_each_failed_attempt_brings_the_next_plan():
    report = undefined(AUDIO, SET_DEVICE, "torch==2.4.1\ntorchaudio==2.2.0")
    commands = [
        [fix.command for fix in diagnosed(report, failed_attempts=n).fixes[:1]] for n in (0, 1, 9)
    ]
    assert commands == [[f"{REPLACE} torchaudio==2.4.1"], [f'{PIP} torch==2.2.0 "numpy<2"'], []]


def installing(*pins, with_dependencies=False):
    """As a written plan does: by requirements, with no builds that the search chose."""
    requirements = (
        Requirement(name, f"=={version}") for name, version in (pin.split("==") for pin in pins)
    )
    return Plan("", (Install(tuple(requirements), with_dependencies),))


@pytest.mark.parametrize(
    ("rest", "plan", "objection"),
    [
        ("torch==2.4.1", installing("torchaudio==2.4.1"), None),
        ("torch==2.4.1", installing("torchaudio==2.2.0"), Objection.CONTRADICTS_EVIDENCE),
        ("torch==2.4.1", installing("torch==2.5.1"), Objection.CONTRADICTS_EVIDENCE),
        ("torch==2.4.1+rocm6.1", installing("torch==2.2.0"), Objection.REPLACES_SPECIAL_BUILD),
        ("torch==2.4.1+cpu", installing("torch==2.2.0"), Objection.REPLACES_SPECIAL_BUILD),
        ("torch==2.4.1+xpu", installing("torchaudio==2.4.1", with_dependencies=True), Objection.REPLACES_SPECIAL_BUILD),
        ("torch==2.4.1\nnumpy  2.4.0  py311h2e04523_0  conda-forge", installing("numpy==1.26.4"), Objection.REPLACES_SPECIAL_BUILD),
        ("torch==2.4.1\ntorchvision==0.19.1", installing("torch==2.2.0"), Objection.BREAKS_A_PIN),
    ],
)  # fmt: skip
def test_the_check(rest, plan, objection):
    assert objection_to(plan, problem_of(undefined(AUDIO, SET_DEVICE, rest))) is objection


def test_a_bad_release_is_replaced_and_never_advised():
    project = Project(
        bad_releases=(BadRelease("xformers", "==0.0.32.post2", "0.0.32.post1", "It crashes."),)
    )
    wanted = f"{REPLACE} xformers==0.0.32.post1"
    assert first_command(undefined("xformers/_C.so", OLD_ERROR, "torch==2.8.0"), project) == wanted
    fix = about("xformers/_C.so", "frob_it", "torch==2.8.0\nxformers==0.0.32.post2", project).fixes[
        0
    ]
    assert (fix.command, fix.text.endswith("It crashes.")) == (wanted, True)


@pytest.mark.parametrize(("version", "is_used"), [("2.4.1", True), ("2.5.1", False)])
def test_a_confirmed_pin_goes_through_the_check(version, is_used):
    project = Project(pins=(ConfirmedPin("torchaudio", version, "https://example.org"),))
    assert ("advised" in about(AUDIO, SET_DEVICE, "torch==2.4.1", project).fixes[0].text) is is_used


def test_a_projects_fix_has_conditions_and_placeholders():
    fix = ProjectFix(
        Cause.FRAMEWORK_VERSION, "For {torch}.", "get {package} {flavour} {python}", "torchaudio"
    )
    project = Project(fixes=(fix,))
    assert (
        first_command(undefined(AUDIO, SET_DEVICE, "torch 2.4.1"), project)
        == "get torchaudio cu121 3.11"
    )
    assert first_command(undefined(VISION, SET_DEVICE, "torch 2.4.1"), project).startswith(REPLACE)
    assert not first_command(undefined(AUDIO, SET_DEVICE), project).startswith("get")


def asset(name):
    return build_named(name, f"https://github.com/acme/kernels/releases/download/v1/{name}")


ASSETS = tuple(
    asset(f"acme_kernels-1.{minor}+cu12torch2.{minor}cxx11abiFALSE-cp311-cp311-linux_x86_64.whl")
    for minor in (2, 3, 4)
)


def test_a_repositorys_own_assets_give_one_file_or_none():
    project = Project(builds=ASSETS)
    assert (
        about("acme_kernels/_C.so", SET_DEVICE, "torch 2.4.1", project)
        .fixes[0]
        .command.endswith(ASSETS[2].url)
    )
    assert (
        about("acme_kernels/_C.so", SET_DEVICE, "torch 2.5.1", project)
        .fixes[0]
        .text.startswith("None of its")
    )
    other_python = Project(builds=tuple(replace(one, pythons=("3.9",)) for one in ASSETS))
    assert (
        about("acme_kernels/_C.so", SET_DEVICE, "torch 2.4.1", other_python)
        .fixes[0]
        .text.startswith("None of its")
    )


def test_cudnn_is_taken_for_the_toolkit_that_is_there():
    report = missing("acme", "libcudnn.so.8", "Cuda compilation tools, release 11.7, V11.7.99")
    assert "nvidia-cudnn-cu11==8." in first_command(report)


def test_a_missing_operator_does_not_cost_a_cpu_user_their_pytorch():
    error = "AttributeError: '_OpNamespace' '_C' object has no attribute 'awq_gemm'"
    report = f'File "{SITE}/vllm/_custom_ops.py", line 1\n{error}\ntorch==2.4.0+cpu\nvllm==0.6.1'
    assert not any(fix.moves_host for fix in diagnosed(report).fixes)


def test_the_newest_flavour_that_the_driver_runs_is_taken():
    error = "RuntimeError: The NVIDIA driver on your system is too old (found version 12090)."
    assert "torch==2.11.0+cu128" in first_command(f"{error}\ntorch==2.11.0")


def test_only_wheels_for_the_reporters_glibc_can_be_installed():
    def command(glibc):
        return first_command(f"{NO_KERNEL}RTX 5090\ntorch==2.5.1\nldd (GNU libc) {glibc}") or ""

    assert "torch==2.8.0" in command("2.39")
    assert "torch==" not in command("2.17")


def test_a_mac_is_not_told_which_gcc_brought_a_symbol():
    error = "dlopen(/opt/a/b.so, 0x0002): Symbol not found: ___cxa_init_primary_exception"
    assert "GCC" not in diagnosed(error).reason


def test_of_phps_two_tries_the_one_that_found_the_file_counts():
    error = (
        "Unable to load dynamic library 'pgsql' (tried: /m/pgsql (/m/pgsql: cannot open shared "
        "object file: No such file or directory), /m/pgsql.so (/m/pgsql.so: undefined symbol: "
        "PQservice)) in Unknown on line 0"
    )
    assert diagnosed(error, title="pgsql fails").failures[0].symbol == "PQservice"


def test_a_guess_at_the_distribution_is_not_called_checked_and_is_asked_about():
    diagnosis = about("fbgemm_gpu/fbgemm_gpu_py.so", SET_DEVICE, "torch 2.7.1")
    assert not diagnosis.fixes[0].is_checked
    assert diagnosis.questions[0].command.endswith("grep -i fbgemm")
    assert diagnosis.questions[0].text == "Which build of `fbgemm-gpu` is installed?"


def test_openssl_is_solved_for_as_any_provider_is():
    error = f"{CONDA}/libcrypto.so.3: version `OPENSSL_3.3.0' not found (required by {CONDA}/libcurl.so.4)"
    [plan, *_] = replace_provider_alone(
        problem_of(f"{error}\nopenssl   3.0.8   h0b41bf4_0   conda-forge")
    )
    assert plan.steps[0].packages == ("openssl>=3.3,<4",)


def test_no_command_upgrades_inside_a_folder_of_the_reporters_own():
    report = "ImportError: /home/ada/layer/lxml/etree.abi3.so: undefined symbol: PyType_GetName\nPython 3.9"
    fixes = diagnosed(report).fixes
    assert not any("--upgrade" in (fix.command or "") for fix in fixes)
    assert fixes[0].command.splitlines() == [
        "python -m pip install --target fresh-packages lxml",
        'export PYTHONPATH="$PWD/fresh-packages${PYTHONPATH:+:$PYTHONPATH}"',
    ]
