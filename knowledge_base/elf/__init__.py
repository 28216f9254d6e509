"""What the dynamic loader sees in an ELF file, read without loading it."""

from knowledge_base.elf.reader import is_elf, lazy_symbols, parse_elf, read_elf
from knowledge_base.elf.values import DynamicSymbol, ElfFile, VersionNeed

__all__ = [
    "DynamicSymbol",
    "ElfFile",
    "VersionNeed",
    "is_elf",
    "lazy_symbols",
    "parse_elf",
    "read_elf",
]
