import pytest

from classifier.reading.read import read_report
from classifier.values.report import Report

ERROR = "a.so: undefined symbol: frob_it\n"


def environment_of(text, *replies):
    facts = read_report(Report("Undefined symbol", ERROR + text, replies)).environment.facts
    return {key: fact.value for key, fact in facts.items()}


READINGS = [
    ('File "/x/lib/python3.10/site-packages/y.py"', {"python": "3.10"}),
    ("C:\\Python311\\lib\\x.py", {"python": "3.11"}),
    ("y.cpython-39-x86_64-linux-gnu.so", {"python": "3.9"}),
    ("/x/python3.10/y\nPython 3.10.12 (main, Jun 11 2023)", {"python": "3.10.12"}),
    ("torch    2.1.0+cu121\ntorchvision   0.16.0", {"torch": "2.1.0+cu121", "torchvision": "0.16.0", "cuda": "12.1"}),
    ("pytorch  2.4.0  cuda118_py312h3690e1b_301  conda-forge\n", {"torch": "2.4.0", "torch_build": "conda-forge", "installer": "conda"}),
    ("Name: torch\nVersion: 1.13.1\nSummary: x", {"torch": "1.13.1"}),
    ("[pip3] torch==2.3.0\n[pip3] flash_attn==2.5.8", {"torch": "2.3.0", "flash-attn": "2.5.8"}),
    ("Successfully installed mamba-ssm-2.2.4 torch-2.6.0", {"torch": "2.6.0", "mamba-ssm": "2.2.4"}),
    ("/x/site-packages/torch-1.2.0.dist-info", {"torch": "1.2.0"}),
    (
        "PyTorch version: 2.5.1+cu124\nIs debug build: False\nCUDA used to build PyTorch: 12.4\n"
        "Libc version: glibc-2.35\nCUDA runtime version: 12.2.91\nNvidia driver version: 535.183.01\n"
        "GCC version: (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0\nvLLM Version: 0.6.3",
        {"torch": "2.5.1+cu124", "cuda": "12.2.91", "torch_cuda": "12.4", "glibc": "2.35", "driver": "535.183.01", "driver_cuda": "12.2", "gcc": "11.4.0", "vllm": "0.6.3"},
    ),
    ("NVCC: Cuda compilation tools, release 12.2, V12.2.128\nPyTorch: 2.7.1+cu126\nsgl_kernel: 0.2.7", {"cuda": "12.2", "torch": "2.7.1+cu126", "sgl-kernel": "0.2.7"}),
    (">>> torch.__version__\n'1.11.0+cu113'", {"torch": "1.11.0+cu113"}),
    ("In [2]: tf.__version__\nOut[2]: '2.3.0'", {"tensorflow": "2.3.0"}),
    ("torch._C._GLIBCXX_USE_CXX11_ABI returns False", {"torch_abi": "false"}),
    ("nvcr.io/nvidia/pytorch:24.08-py3", {"torch_build": "ngc"}),
    ("FROM pytorch/pytorch:2.1.0-cuda12.1-cudnn8-devel", {"torch": "2.1.0", "cuda": "12.1"}),
    ("torch 2.9.0.dev20250101+cu128", {"torch_build": "nightly"}),
    ("### PyTorch version\n\n2.2.1\n\n### Python version\n\n3.11", {"torch": "2.2.1", "python": "3.11"}),
    ("- TensorFlow version and how it was installed (source or binary): 2.2.0", {"tensorflow": "2.2.0"}),
    ("I use pytorch 1.8 with cuda10.2 on Ubuntu 18.04", {"torch": "1.8", "cuda": "10.2", "os": "Ubuntu 18.04"}),
    ("The docs say torch 1.8.0, but I have torch 1.12.1", {"torch": "1.12.1"}),
    ("xFormers was built for:\n    PyTorch 2.3.1+cu121 with CUDA 1201 (you have 2.5.1+cu124)\n    Python  3.11.9 (you have 3.11.7)", {"torch": "2.5.1+cu124", "wheel_torch": "2.3.1", "python": "3.11.7"}),
    ("I use uv, and LD_LIBRARY_PATH is not set", {"installer": "uv", "library_path": "empty"}),
    ("It worked with torch 2.2.0. After upgrading to 2.4.1 it fails", {"torch": "2.4.1"}),
    ("on torch2.2.0+cuda11.8", {"torch": "2.2.0", "cuda": "11.8"}),
    ("OS version: Darwin arm64 22.6.0", {"system": "macos", "processor": "aarch64"}),
    ("ran uv pip install x", {"installer": "uv"}),
    ("flash_attn-2.5.2+cu118torch2.0cxx11abiFALSE-cp310-cp310-linux_x86_64.whl", {"wheel_torch": "2.0", "python": "3.10"}),
]  # fmt: skip


@pytest.mark.parametrize(("text", "facts"), READINGS, ids=lambda value: str(value)[:30])
def test_reads(text, facts):
    assert environment_of(text).items() >= facts.items()


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("| NVIDIA-SMI 550.90   Driver Version: 550.90   CUDA Version: 12.4 |", "cuda"),
        ("The README recommends torch 1.8.0.", "torch"),
        ("requirements.txt has torch>=1.5", "torch"),
        ("/home/u/conda/envs/torch0.4.1/bin", "torch"),
        ("pip install x -f https://example.org/whl/torch-2.4.0+cu118.html", "torch"),
        ("torchvision 0.16.0, pytorch-lightning 1.9.5, fast-torch 1.2", "torch"),
        ("PyTorch version: N/A\nIs debug build: N/A", "torch"),
        ("opencv-python 3.4.7", "python"),
        ("C:\\Python383\\lib", "python"),
    ],
)
def test_does_not_invent(text, key):
    assert key not in environment_of(text)


def test_tools_outrank_prose_and_say_where_they_came_from():
    body = ERROR + "I think it is torch 2.0.\ntorch     2.3.1"
    fact = read_report(Report(body=body)).environment.facts["torch"]
    assert (fact.value, fact.source) == ("2.3.1", "a package listing")


def test_a_reply_replaces_the_report():
    assert environment_of("torch     2.3.1", "I am on torch 2.4.0 now")["torch"] == "2.4.0"


@pytest.mark.parametrize(
    "reply",
    [
        "Should I downgrade to torch 2.1.0?",
        "Would torch 2.2.0 help?",
        "My colleague has torch 2.1.0 and no error",
        "The blog post used torch 2.1.0",
        "torch   2.4.1",
        "Thanks! I installed torch 2.1.0 and it works now",
    ],
)
def test_a_version_in_passing_does_not_overturn_a_tool(reply):
    assert environment_of("torch     2.4.1+cu118", reply)["torch"] == "2.4.1+cu118"


def test_the_failing_file_settles_the_python():
    body = "Python 3.8.2 (default)\n/x/python3.8/a\n/x/a.cpython-311-x.so: undefined symbol: f_g"
    assert read_report(Report(body=body)).environment.facts["python"].value == "3.11"
