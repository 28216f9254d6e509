"""The commands that search and make symbol files."""

import io
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import click

from bot.cli import FILE, config_option, format_option, tell
from knowledge_base.errors import InputError
from knowledge_base.files import cache_folder

if TYPE_CHECKING:
    from knowledge_base.catalogue.builder.update import Updater

T = TypeVar("T")

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

cache_option = click.option(
    "--cache",
    type=FOLDER,
    default=cache_folder,
    show_default="~/.cache/symtriage",
    help="Where what was read from each download is kept, so that a stopped run resumes.",
)


MAX_LINE_LENGTH = 2**16


@click.command()
@click.argument("names", nargs=-1, required=True)
@format_option("text", "jsonl")
@click.option(
    "--index",
    "index_paths",
    multiple=True,
    type=EXISTING_FILE,
    help="A symbol file to search beside the shipped ones and the config's. May be repeated.",
)
@config_option
def symbol(
    names: tuple[str, ...],
    output_format: str,
    index_paths: tuple[Path, ...],
    config_path: Path | None,
) -> None:
    """Demangle NAMES, and show who exports each in which releases.

    A name may be mangled, demangled or cut off, and may end in @VERSION or stand in an error
    message. With -, names are read from standard input, one a line.
    """
    from bot.config import load_local
    from bot.render.symbol_report import look_up
    from knowledge_base.catalogue.exports import ExportIndex, shipped_index

    _, project = load_local(config_path, with_model=False)
    index = shipped_index().including(*project.indexes, *map(ExportIndex.open, index_paths))
    for argument in names:
        for text in _standard_input() if argument == "-" else [argument]:
            for found in look_up(text, index):
                click.echo(json.dumps(found.record()) if output_format == "jsonl" else found.text())


def _standard_input() -> Iterator[str]:
    stream = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors="replace")
    while line := text.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError("A line is longer than 65,536 characters. Give one name a line.")
        if line.strip():
            yield line.strip()


@click.group("index")
def symbol_files() -> None:
    """Make, extend and list symbol files, which hold exports and builds."""


@symbol_files.command()
@click.argument("index", type=FILE)
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--package", help="The package's name.  [default: from each file's name]")
@click.option("--release", help="The version.  [default: from each file's name]")
@click.option("--library", "libraries", multiple=True, help="Only files like this: 'libfoo*'.")
def add(
    index: Path,
    sources: tuple[Path, ...],
    package: str | None,
    release: str | None,
    libraries: tuple[str, ...],
) -> None:
    """Add your own wheels, conda packages, libraries or folders to the symbol file INDEX."""
    from knowledge_base.catalogue.builder.local import add_sources

    for added in add_sources(index, sources, package, release, libraries):
        click.echo(added)


@symbol_files.command()
@click.argument("packages", nargs=-1)
@click.option("--recipes", type=EXISTING_FILE, help="What to index.  [default: the shipped list]")
@click.option(
    "--output", type=FOLDER, help="The symbol files' folder.  [default: the recipes' own]"
)
@cache_option
def build(
    packages: tuple[str, ...], recipes: Path | None, output: Path | None, cache: Path
) -> None:
    """Fetch and add the releases that the symbol files lack, of PACKAGES or of all."""
    from knowledge_base.catalogue.builder.recipes import SHIPPED_RECIPES, load_recipes
    from knowledge_base.catalogue.exports.export_index import SHIPPED_FOLDER

    chosen = _chosen(packages, load_recipes(recipes or SHIPPED_RECIPES))
    # A maintainer's own recipes must not write into the installed program.
    with _updater(output or (recipes.parent if recipes else SHIPPED_FOLDER), cache) as updater:
        updater.follow(chosen, with_builds=recipes is not None)


@symbol_files.command()
@click.argument("packages", nargs=-1)
@click.option("--output", type=FOLDER, help="The catalogue's folder.  [default: the shipped one]")
@click.option("--again", is_flag=True, help="Also the wheels that it has, after a record changed.")
@cache_option
def catalogue(packages: tuple[str, ...], output: Path | None, again: bool, cache: Path) -> None:
    """Read the published wheels that the catalogue lacks, of PACKAGES or of all."""
    from knowledge_base.catalogue.builder.recipes import catalogued
    from knowledge_base.catalogue.builds.stored import SHIPPED_FOLDER

    chosen = _chosen(packages, catalogued())
    with _updater(output or SHIPPED_FOLDER, cache) as updater:
        updater.catalogue(chosen.values(), again=again)


@symbol_files.command("list")
@click.argument("index", type=EXISTING_FILE, required=False)
@click.option("--sources", is_flag=True, help="Each file that was read, with its SHA-256.")
def list_coverage(index: Path | None, sources: bool) -> None:
    """Show what the symbol file INDEX covers, or else the shipped ones."""
    from knowledge_base.catalogue.exports import ExportIndex, shipped_index
    from knowledge_base.catalogue.tables import packages_table, sources_table

    opened = ExportIndex.open(index) if index else shipped_index()
    click.echo((sources_table if sources else packages_table)(opened), nl=False)


@symbol_files.command()
@click.argument("distribution")
@click.option("--index", type=EXISTING_FILE, help="A symbol file to read beside the config's.")
@click.option("--platform", "tag", default="linux_x86_64", show_default=True, help="A wheel's tag.")
@config_option
def builds(distribution: str, index: Path | None, tag: str, config_path: Path | None) -> None:
    """Show what the catalogue knows of each release of DISTRIBUTION."""
    from bot.config import load_local
    from knowledge_base.catalogue.builds import shipped_catalogue
    from knowledge_base.catalogue.exports import ExportIndex
    from knowledge_base.catalogue.tables import builds_table
    from knowledge_base.values.wheel_name import platform_tagged

    _, project = load_local(config_path, with_model=False)
    given = [ExportIndex.open(index)] if index else []
    known = shipped_catalogue().including(*project.indexes, *given)
    platform = platform_tagged(tag).assumed()
    if not known.builds(distribution, platform):
        raise InputError(f"The catalogue has no build of {distribution} for {tag}.")
    click.echo(builds_table(known.builds(distribution, platform)), nl=False)


def _chosen(asked: Sequence[str], known: Mapping[str, T]) -> dict[str, T]:
    names = [name.lower() for name in asked]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{unknown[0]} is not listed. Choose from: {', '.join(known)}.")
    return {name: one for name, one in known.items() if name in names or not names}


@contextmanager
def _updater(folder: Path, cache: Path) -> Iterator["Updater"]:
    from knowledge_base.catalogue.builder.cache import ReadingCache
    from knowledge_base.catalogue.builder.package_index import PackageIndex
    from knowledge_base.catalogue.builder.releases import pip_index_url
    from knowledge_base.catalogue.builder.update import Updater

    index = PackageIndex(pip_index_url())
    yield (updater := Updater(index, ReadingCache(cache / "downloads"), folder, tell))
    click.echo("\n".join(updater.added) or "Nothing new.")
    if updater.failed:
        raise click.ClickException(
            f"Saved all but: {'; '.join(updater.failed)}. See above for why."
        )
