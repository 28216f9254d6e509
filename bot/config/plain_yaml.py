"""YAML without the parts that let a small file cost much, or hide a mistake."""

from typing import Any

import yaml

from bot.config.schema import ConfigError


class _PlainLoader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise _mistake("aliases are not read; write the value out", self.peek_event())  # type: ignore[no-untyped-call]
        return super().compose_node(parent, index)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise _mistake(f"`{key.value}` is given twice; keep one", key)
            seen.add(str(key.value))
        return node


def read_mapping(data: bytes) -> dict[Any, Any]:
    try:
        document = yaml.load(data, _PlainLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"Line {line}: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise ConfigError("It is not plain text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise ConfigError("It is nested too deeply. No key needs more than two levels.") from error
    except (ValueError, LookupError, AttributeError, OverflowError, TypeError) as error:
        # PyYAML lets these through from values such as `2024-13-01` and `!!bool maybe`.
        raise ConfigError("A date, number or tagged value is not valid. Quote it.") from error
    if not isinstance(document, dict | None):
        raise ConfigError("It must be lines of `key: value`, with a space after the colon.")
    return document or {}


def _mistake(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)
