"""The first, cheap look at a text. Nearly all issues end here.

It imports nothing, since the Action runs it before anything is installed. It may pass too much,
never too little: every shape in `classifier.failures.shapes` needs a cue here.
"""

DOCTOR_BLOCK = "symtriage-doctor"

# Each cue is one substring search. Where a cue is common in other senses, one of its companions
# must be in the text too.
_CUES: tuple[tuple[bytes, tuple[bytes, ...]], ...] = (
    (b"symbol", (b"fined", b"found", b"resolve", b"locate", b"lookup", b"missing", b"load")),
    (b"undefined", (b"reference", b".so", b"import")),
    (
        b"not found",
        (b"required by", b"glibc_", b"glibcxx_", b"cxxabi_", b"error: function", b"nvmlerror"),
    ),
    (b"error 127", (b"winerror", b".dll")),
    (b"procedure", (b"could not be", b"not found")),
    (b"dynamic", (b"entry point", b"input point", b"ordinal")),
    (b"point named", ()),
    (b".dll", (b"einsprungpunkt", b"de entrada", b"point d'entr")),
    (b"lnk20", ()),
    (b"could not find function", ()),
    (DOCTOR_BLOCK.encode(), ()),
    (b"does not exist", (b"operator torch",)),
)
_CUES_IN_OTHER_LANGUAGES = (
    "输入点",
    "找不到指定的程序",
    "未定义的",
    "очка входа",
    "エントリ ポイント",
)


def mentions_failure(text: str) -> bool:
    """Whether the text could show a missing symbol."""
    # Bytes are lowered and searched several times faster than a string with one emoji in it.
    lowered = text.encode("ascii", "ignore").lower()
    for cue, companions in _CUES:
        if cue in lowered and (not companions or any(word in lowered for word in companions)):
            return True
    return len(lowered) != len(text) and any(cue in text for cue in _CUES_IN_OTHER_LANGUAGES)
