"""From what the user names to the files that it stands for."""

import os
import re
from itertools import chain
from pathlib import Path

from msgspec import Struct
from packaging.utils import canonicalize_name

from classifier.doctor.installation.package import is_library_name, stem
from classifier.doctor.installation.site import Site
from classifier.doctor.loader.search import located
from knowledge_base.errors import InputError

_SITE_FOLDER = re.compile(r"(.*?/(?:python(\d\.\d+)?\w*|Lib)/(?:site|dist)-packages)/")


class DoctorTarget(Struct, frozen=True):
    name: str
    parts: tuple[Path, ...]
    """Files, and folders to look through."""
    required: tuple[Path, ...] = ()
    """The files that were asked about, which have no excuse for not loading."""
    as_module: bool = False
    """The file was named as in an `import` statement."""
    absent: str | None = None
    """The standard library's extension that it imports, and this Python was built without."""
    modules: tuple[Path, ...] = ()
    """What importing it by that name runs first."""
    distributions: tuple[str, ...] = ()
    """Those whose requirements are followed."""
    is_path: bool = False


def is_path(name: str) -> bool:
    has_folder = "/" in name or os.sep in name or name in (".", "..")
    return has_folder or is_library_name(name) or Path(name).is_file()


def site_folder_of(name: str) -> tuple[Path, str | None] | None:
    """The site-packages that a path lies in, and the version of Python that it is for."""
    match = _SITE_FOLDER.match(f"{located(Path(name)).as_posix()}/") if is_path(name) else None
    return (Path(match[1]), match[2]) if match else None


def whole_environment(site: Site) -> list[DoctorTarget]:
    roots = (*(package.root for package in site.packages), *site.standard_extensions)
    return [DoctorTarget(stem(root.name), (root,)) for root in roots]


def resolve_target(name: str, site: Site) -> DoctorTarget:
    if not is_path(name) and (installed := _installed(name, site)):
        return installed
    path = Path(name)
    if path.is_dir():
        if not site.package(path.resolve()).libraries:
            raise InputError(f"The folder {name} holds no shared objects. Name the files to check.")
        return DoctorTarget(name, (path.resolve(),), is_path=True)
    if path.exists():
        return DoctorTarget(name, (located(path),), required=(located(path),), is_path=True)
    if is_path(name):
        raise InputError(f"There is no file {name}.")
    raise InputError(
        f"{site.interpreter.executable} has no module or distribution {name}. "
        "If it is in another environment, name that one's interpreter with --python."
    )


def _installed(name: str, site: Site) -> DoctorTarget | None:
    if name in site.interpreter.builtin_modules:
        return DoctorTarget(name, ())
    here = site.locate(name, only_in=Path.cwd())  # `python -c`, `-m` and a prompt look there first.
    # A checkout that was never built has nothing to check, and the installed copy must be meant.
    module = here if here and site.package_of(here).libraries else site.locate(name)
    modules: tuple[Path, ...] = ()
    if module:
        top = site.package_of(module).root
        roots, modules = site.shipped_with(top), (top, module)
    elif canonicalize_name(name) in site.distributions:
        roots = site.roots(canonicalize_name(name))
    else:
        return None
    holders = tuple(site.distributions_of(roots) or [canonicalize_name(name)])
    if module and is_library_name(module.name):
        # Its package runs first, and the module's own start-up may import any of its siblings.
        parts = (module, *(roots if "." in name else ()))
        return DoctorTarget(name, parts, (module,), True, distributions=holders)
    if module and top.parent in site.standard_folders:
        return _standard_module(name, module, site)
    if not any(site.package(root).libraries for root in roots):
        roots += chain(*map(site.roots, site.inventory.with_requirements(holders)))
    return DoctorTarget(name, tuple(dict.fromkeys(roots)), modules=modules, distributions=holders)


def _standard_module(name: str, module: Path, site: Site) -> DoctorTarget:
    """The extensions that its own source imports, such as `_sqlite3` for `sqlite3`."""
    package, own = site.package(module), f"_{name}"
    imported = tuple(path for path in site.standard_extensions if package.imports(stem(path.name)))
    present = (*(stem(path.name) for path in imported), *site.interpreter.builtin_modules)
    absent = own if own not in present and package.always_imports(Path(own)) else None
    required = tuple(filter(package.always_imports, imported))
    return DoctorTarget(name, imported, required, absent=absent)
