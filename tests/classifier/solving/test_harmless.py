"""Odd reports, and the commands that they must not get."""

import pytest

from classifier.diagnose import diagnose_failures
from classifier.values.environment import Environment, Installed
from classifier.values.failure import Failure
from classifier.values.project import ConfirmedPin, Project
from knowledge_base.values.build import Origin
from knowledge_base.values.need import SymbolNeed
from tests.classifier.reporting import SET_DEVICE, SITE, diagnosed, missing, undefined

FLASH = "flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so"
NEEDS_GL = missing("cv2", "libGL.so.1")
OTHER_CUDA = (
    "RuntimeError: Detected that PyTorch and torchvision were compiled with different CUDA "
    "versions. PyTorch has CUDA Version=12.2 and torchvision has CUDA Version=11.8."
)
OLD_NUMPY = "ValueError: numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 from PyObject\n"

NEVER = {
    "replacing a checkout": ("ImportError: /workspace/vllm/vllm/_C.abi3.so: undefined symbol: PyType_GetName\nPython 3.10.12", "--target"),
    "a far release for the flavour's sake": (undefined("vllm/_C.abi3.so", SET_DEVICE, "torch==2.6.0+cu118\nvllm==0.8.5"), "torch==2.1"),
    "the new ABI for an unknown release of an old series": (undefined(FLASH, SET_DEVICE, "torch 2.4.7"), "abiTRUE"),
    "a development version": (undefined("vllm/_C.abi3.so", SET_DEVICE, "vllm==0.6.4.dev12+g1234567"), "dev12"),
    "a shortened version": (f"{NEEDS_GL}opencv-python==4.10", "==4.10"),
    "a swap that the lock file undoes": (f"{NEEDS_GL}opencv-python==4.10.0.84\nI ran `uv sync`", "headless"),
    "a page that the index lacks": (OTHER_CUDA, "cu122"),
    "a flavour that the index lacks": (undefined("torchvision/_C.so", SET_DEVICE, "torch==2.4.1+cu999"), "whl/cu999"),
    "a flavour for an odd compiler": ("RuntimeError: The detected CUDA version (12+x) mismatches the version that was used to compile PyTorch (11.8).", "+x"),
    "an export in a cell": (f"Cell In[3], line 1\nImportError: {SITE}/acme.libs/libgomp.so.1: cannot allocate memory in static TLS block", "!export"),
    "the system's Python for a project": (missing("acme", "libcudnn.so.8", "I ran `uv sync`"), "$(python"),
    "a copy in a cache": (missing("acme", "libcudnn.so.9", "/root/.cache/uv/a/nvidia/cudnn/lib/libcudnn.so.9"), ".cache"),
    "another environment's copy": (missing("acme", "libcudnn.so.9", "/other/lib/python3.11/site-packages/nvidia/cudnn/lib/libcudnn.so.9"), "/other"),
    "a stub of the driver": (missing("acme", "libcuda.so.1", "/usr/local/cuda/lib64/stubs/libcuda.so.1"), "stubs"),
    "a search path for the environment's own library": ("ImportError: /opt/conda/lib/python3.12/lib-dynload/../../libcrypto.so.3: version `OPENSSL_3.3.0' not found (required by /opt/conda/lib/python3.12/lib-dynload/_ssl.cpython-312-x86_64-linux-gnu.so)", "LD_LIBRARY_PATH"),
    "the NumPy that is there": (f'File "/env/site-packages/acme/core.py", line 1\n{OLD_NUMPY}numpy==1.26.4', "numpy<2"),
}  # fmt: skip


@pytest.mark.parametrize(("report", "harm"), NEVER.values(), ids=NEVER)
def test_no_fix_has(report, harm):
    fixes = diagnosed(report).fixes
    assert fixes
    assert [fix.command for fix in fixes if harm in (fix.command or "")] == []


def test_the_listed_release_is_not_offered_as_its_own_replacement():
    symbol = (
        "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    )
    report = undefined("acme/_C.cpython-311-aarch64-linux-gnu.so", symbol, "torch 2.6.0")
    diagnosis = diagnosed(report)
    assert diagnosis.questions
    assert not any("torch==2.6.0" in (fix.command or "") for fix in diagnosis.fixes)


def test_a_missing_symbol_version_is_not_the_installed_release():
    needed = "libcrypto.so.3: version `OPENSSL_3.3.0' not found (required by _ssl.so)"
    assert diagnosed(f"ImportError: {needed}").environment.version_of("openssl") is None


@pytest.mark.parametrize(("machine", "is_replaced"), [("a Jetson Nano", False), ("a PC", True)])
def test_a_vendors_board_keeps_its_own_host(machine, is_replaced):
    report = undefined("torch/lib/libtorch_cpu.so", "sgesdd_", f"torch 1.7 on {machine}")
    commands = [fix.command or "" for fix in diagnosed(report).fixes]
    assert any("pip install" in one and "torch" in one for one in commands) is is_replaced


def test_a_confirmed_pin_does_not_install_a_strangers_package_of_that_name():
    report = undefined("apex/_C.so", SET_DEVICE, "torch 2.4.1")
    fixes = diagnosed(report, Project(pins=(ConfirmedPin("apex", "0.1.0", ""),))).fixes
    assert not any("apex==0.1.0" in (fix.command or "") for fix in fixes)


def test_a_confirmed_pin_comes_first_only_where_the_search_finds_it_sound():
    def first(version):
        project = Project(pins=(ConfirmedPin("torch", version, ""),))
        return diagnosed(undefined("torchvision/_C.so", SET_DEVICE, "torch 2.4.1"), project).fixes[
            0
        ]

    assert "torch==2.2.2" in first("2.2.2").command
    assert first("2.3.1").command.endswith("torchvision==0.19.1")


def test_what_was_compiled_from_a_release_is_rebuilt_at_that_release():
    failure = Failure(SymbolNeed(SET_DEVICE), f"{SITE}/torch_scatter/_version_cpu.so")
    installed = {"torch-scatter": Installed("torch-scatter", "2.1.1", origin=Origin.SOURCE)}
    diagnosis = diagnose_failures([failure], Environment(installed=installed))
    assert diagnosis.fixes[0].command.endswith("torch-scatter==2.1.1")
