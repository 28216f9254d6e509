"""Tiny real libraries and programs, compiled with g++."""

import subprocess
from pathlib import Path


def compile_library(path, source, *flags, soname=None, links=(), version_script=None):
    """Compile C++ `source` into the shared library `path`, and return the path.

    `links` are libraries that it needs. The soname is the file's name unless given.
    """
    path = Path(path)
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{soname or path.name}", *flags]
    if version_script:
        script = path.with_name(path.name + ".map")
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(version_script)
        flags.append(f"-Wl,--version-script={script}")
    return compile_program(path, source, *flags, links=links)


def compile_program(path, source, *flags, links=()):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    libraries = ["-Wl,--push-state,--no-as-needed", *map(str, links), "-Wl,--pop-state"]
    command = ["g++", "-x", "c++", "-", "-x", "none", "-o", path, "-Wl,--as-needed"]
    result = subprocess.run(
        [*command, *libraries, *flags], input=source, text=True, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    return path
