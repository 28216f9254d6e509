"""A torch extension that is built from source, as research code usually is."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="blur-ops",
    version="1.0",
    ext_modules=[CppExtension("blur_ops", ["blur_ops.cpp"], extra_compile_args=["-O0", "-g0"])],
    cmdclass={"build_ext": BuildExtension.with_options(use_ninja=False)},
)
