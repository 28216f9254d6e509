"""The libraries that only some commands need."""

from importlib.util import find_spec

from knowledge_base.errors import InputError


def require_modules(*names: str) -> None:
    if missing := [name for name in names if not find_spec(name)]:
        raise InputError(
            f"This needs {', '.join(missing)}. Install symtriage again with its `all` extra, "
            "as in `pipx install --force '.[all]'`."
        )
