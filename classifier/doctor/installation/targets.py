"""From what the user names to the files that it stands for."""

import re
from dataclasses import dataclass
from pathlib import Path

from classifier.doctor.installation.metadata import normalised
from classifier.doctor.installation.package import is_library_name
from classifier.doctor.installation.site import Site
from classifier.doctor.loader.search import located
from knowledge_base.errors import InputError

_SITE_FOLDER = re.compile(r"(.*?/python(\d\.\d+)?\w*/(?:site|dist)-packages)/")


@dataclass(frozen=True, slots=True)
class Target:
    parts: tuple[Path, ...]
    """Files, and folders to look through."""
    named: Path | None = None
    """The one file that was asked about, which has no excuse for not loading."""
    as_module: bool = False
    """That file was named as in an `import` statement."""


def is_path(name: str) -> bool:
    return "/" in name or name in (".", "..") or is_library_name(name) or Path(name).is_file()


def site_folder_of(name: str) -> tuple[Path, str | None] | None:
    """The site-packages that a path lies in, and the version of Python that it is for."""
    match = _SITE_FOLDER.match(f"{located(Path(name))}/") if is_path(name) else None
    return (Path(match[1]), match[2]) if match else None


def resolve_target(name: str | None, site: Site) -> Target:
    if name is None:
        return Target(tuple(package.root for package in site.packages))
    if not is_path(name) and (installed := _installed(name, site)):
        return installed
    path = Path(name)
    if path.is_dir():
        if not site.package(path.resolve()).libraries:
            raise InputError(f"The folder {name} holds no shared objects. Name the files to check.")
        return Target((path.resolve(),))
    if path.exists():
        return Target((located(path),), named=located(path))
    if is_path(name):
        raise InputError(f"There is no file {name}.")
    raise InputError(
        f"{site.interpreter.executable} has no module or distribution {name}. "
        "If it is in another environment, name that one's interpreter with --python."
    )


def _installed(name: str, site: Site) -> Target | None:
    here = site.locate_here(name)
    # A checkout that was never built has nothing to check, and the installed copy must be meant.
    module = here if here and site.package_of(here).libraries else site.locate(name)
    if module and is_library_name(module.name):
        return Target((module,), named=module, as_module=True)
    if module:
        return Target(tuple(site.shipped_with(site.package_of(module).root)))
    distribution = site.distributions.get(normalised(name))
    return Target(tuple(site.roots(distribution))) if distribution else None
