"""Real environments, each broken in a way that people break theirs."""

from dataclasses import dataclass

VENV = """
uv venv -q --seed --python "$BASE_PYTHON" "$CASE/venv"
source "$CASE/venv/bin/activate"
"""
CONDA = """
micromamba create -qy -p "$CASE/miniforge3/envs/work" -c conda-forge python=3.10 pip
test -d "$WORK/conda" || micromamba create -qy -p "$WORK/conda" -c conda-forge conda
source "$WORK/conda/etc/profile.d/conda.sh"
conda activate "$CASE/miniforge3/envs/work"
"""
BUILD_WAITER = """
folder() { python -c "import sysconfig; print(sysconfig.get_path('$1'))"; }
g++ -shared -fPIC waiter.cpp -I"$(folder include)" -o "$(folder platlib)/waiter.so"
"""
# Without a GPU there is no libcuda, so NVIDIA's stub of it stands in.
STUB_DRIVER = """
micromamba create -qy -p "$CASE/stub" -c conda-forge --no-deps 'cuda-driver-dev_linux-64=12'
mkdir "$CASE/driver"
cp "$(find "$CASE/stub" -name libcuda.so -type f)" "$CASE/driver/libcuda.so.1"
export LD_LIBRARY_PATH="$CASE/driver"
"""

VISION = "import torch, torchvision; torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)"
AUDIO = "import torchaudio; assert torchaudio._extension._IS_TORCHAUDIO_EXT_AVAILABLE"
TEXT = "import torchtext; torchtext._torchtext.Vocab"
BLUR = "import torch, blur_ops; torch.ops.blur_ops.blank(2)"


@dataclass(frozen=True)
class Environment:
    name: str
    setup: str
    """Shell commands. What they export stays set, as in the reporter's terminal."""
    statement: str
    """Python that succeeds only if the binary really loads."""
    target: str
    """What the doctor is asked about."""


def on_torch(torch: str, package: str) -> str:
    """What is left after one of the two was changed without the other."""
    return f"""{VENV}
        uv pip install -q torch=={torch} 'numpy<2' pillow requests tqdm
        uv pip install -q --no-deps {package}
    """


def built_then_moved(built_with: str, torch: str, project: str) -> str:
    return f"""{VENV}
        uv pip install -q torch=={built_with} 'numpy<2'
        pip install -q --no-build-isolation {project}
        uv pip install -q torch=={torch}
    """


BROKEN = (
    Environment(
        "torchvision 0.18.1 on torch 2.5.1",
        on_torch("2.5.1", "torchvision==0.18.1"),
        VISION,
        "torchvision",
    ),
    Environment(
        "torchvision 0.20.1 on torch 2.7.1",
        on_torch("2.7.1", "torchvision==0.20.1"),
        VISION,
        "torchvision",
    ),
    Environment(
        "torchaudio 2.3.1 on torch 2.5.1",
        on_torch("2.5.1", "torchaudio==2.3.1"),
        AUDIO,
        "torchaudio",
    ),
    Environment(
        "torchaudio 2.5.1 on torch 2.3.1",
        on_torch("2.3.1", "torchaudio==2.5.1"),
        AUDIO,
        "torchaudio",
    ),
    Environment(
        "torchaudio 2.6.0 on torch 2.7.1",
        on_torch("2.7.1", "torchaudio==2.6.0"),
        AUDIO,
        "torchaudio",
    ),
    Environment(
        "torchtext 0.16.2 on torch 2.3.1",
        on_torch("2.3.1", "torchtext==0.16.2 torchdata==0.7.1"),
        TEXT,
        "torchtext",
    ),
    Environment(
        "torchtext 0.18.0 on torch 2.5.1",
        on_torch("2.5.1", "torchtext==0.18.0"),
        TEXT,
        "torchtext",
    ),
    Environment(
        "xformers 0.0.27 on torch 2.5.1",
        on_torch("2.5.1", "xformers==0.0.27") + "export XFORMERS_MORE_DETAILS=1",
        "import torch, xformers._cpp_lib as x; assert not x._cpp_library_load_exception",
        "xformers",
    ),
    Environment(
        "vllm 0.3.3 after an upgrade to torch 2.5.1",
        f"""{VENV}
        uv pip install -q vllm==0.3.3 'transformers<4.40' 'numpy<2'
        uv pip install -q torch==2.5.1
        {STUB_DRIVER}
        """,
        "import torch, vllm._C",
        "vllm",
    ),
    Environment(
        "source build, then torch 2.3.1 to 2.5.1",
        built_then_moved("2.3.1", "2.5.1", "."),
        BLUR,
        "blur_ops",
    ),
    Environment(
        "editable source build, then torch 2.5.1 to 2.7.1",
        built_then_moved("2.5.1", "2.7.1", "-e ."),
        BLUR,
        "blur_ops",
    ),
    Environment(
        "nvJitLink 12.1 on LD_LIBRARY_PATH, torch 2.5.1",
        f"""{VENV}
        uv pip install -q torch==2.5.1 'numpy<2'
        uv pip install -q --target "$CASE/toolkit" nvidia-nvjitlink-cu12==12.1.105
        mkdir "$CASE/cuda-12.1" && mv "$CASE/toolkit/nvidia/nvjitlink/lib" "$CASE/cuda-12.1/lib64"
        export LD_LIBRARY_PATH="$CASE/cuda-12.1/lib64"
        """,
        "import torch",
        "torch",
    ),
    Environment(
        "NCCL 2.18 under torch 2.5.1",
        on_torch("2.5.1", "nvidia-nccl-cu12==2.18.1"),
        "import torch",
        "torch",
    ),
    Environment(
        "conda's libstdc++ 11 under a GCC 12 build",
        f"""{CONDA}
        micromamba install -qy -p "$CONDA_PREFIX" -c conda-forge 'libstdcxx-ng=11'
        {BUILD_WAITER}
        """,
        "import waiter",
        "waiter",
    ),
    Environment(
        "libstdc++ 11 on LD_LIBRARY_PATH",
        f"""{VENV}
        micromamba create -qy -p "$CASE/simulator" -c conda-forge 'libstdcxx-ng=11'
        {BUILD_WAITER}
        export LD_LIBRARY_PATH="$CASE/simulator/lib"
        """,
        "import waiter",
        "waiter",
    ),
    Environment(
        "tensorflow-text 2.17.0 on TensorFlow 2.18.0",
        f"""{VENV}
        uv pip install -q tensorflow==2.18.0
        uv pip install -q --no-deps tensorflow-text==2.17.0
        """,
        "import tensorflow_text",
        "tensorflow_text",
    ),
    Environment(
        "torchaudio 2.7.1 on torch 2.5.1",
        on_torch("2.5.1", "torchaudio==2.7.1"),
        AUDIO,
        "torchaudio",
    ),
    Environment(
        "nvJitLink 12.1 installed under torch 2.5.1",
        on_torch("2.5.1", "nvidia-nvjitlink-cu12==12.1.105"),
        "import torch",
        "torch",
    ),
    Environment(
        "NCCL 2.18 in LD_PRELOAD, torch 2.5.1",
        f"""{VENV}
        uv pip install -q torch==2.5.1 'numpy<2'
        uv pip install -q --target "$CASE/cluster" nvidia-nccl-cu12==2.18.1
        export LD_PRELOAD="$CASE/cluster/nvidia/nccl/lib/libnccl.so.2"
        """,
        "import torch",
        "torch",
    ),
    Environment(
        "source build, then torch 2.5.1 to 2.3.1",
        built_then_moved("2.5.1", "2.3.1", "."),
        BLUR,
        "blur_ops",
    ),
)

HEALTHY = (
    Environment(
        "torch, torchvision and torchaudio",
        f"{VENV} uv pip install -q torch==2.5.1 torchvision==0.20.1 torchaudio==2.5.1",
        f"{VISION}; {AUDIO}",
        "torchvision",
    ),
    Environment(
        "torch and torchvision, new C++ ABI",
        f"{VENV} uv pip install -q torch==2.7.1 torchvision==0.22.1",
        VISION,
        "torch",
    ),
    Environment(
        "TensorFlow",
        f"{VENV} uv pip install -q tensorflow==2.18.0 tensorflow-text==2.18.1",
        "import tensorflow, tensorflow_text",
        "tensorflow",
    ),
    Environment(
        "numpy, scipy, pandas and scikit-learn",
        f"{VENV} uv pip install -q numpy scipy pandas scikit-learn",
        "import numpy, scipy.linalg, pandas, sklearn.svm",
        "scikit-learn",
    ),
)
