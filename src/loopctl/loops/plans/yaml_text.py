"""Parsing the YAML of a plan or of its front matter."""

from typing import Any

import yaml

from loopctl.errors import BadFileError
from loopctl.loops.plans.faults import bad_plan
from loopctl.loops.plans.yaml_limits import TooLargeError, check_size
from loopctl.loops.untrusted_values import first_line


class NotYamlError(BadFileError):
    pass


def parse_yaml(path: str, text: str) -> object:
    class Loader(yaml.BaseLoader):
        """Every scalar stays text, so a task called `no` or `1.10` keeps its name, and no key hides another."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            mapping = super().construct_mapping(node, deep)
            seen = set()
            for key, _ in node.value:
                if key.value in seen:
                    raise bad_plan(path, f"`{key.value}` is given twice", line=key.start_mark.line + 1)
                seen.add(key.value)
            return mapping

    try:
        check_size(text)
        return yaml.load(text, Loader)
    except TooLargeError as error:
        raise bad_plan(path, str(error)) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise _not_yaml(path, error.problem or first_line(str(error)), line) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise _not_yaml(path, first_line(str(error)), None) from None


def _not_yaml(path: str, cause: str, line: int | None) -> NotYamlError:
    fault = bad_plan(path, f"is not valid YAML: {cause}")
    return NotYamlError(path, fault.problem, line=line, hint=fault.hint)
