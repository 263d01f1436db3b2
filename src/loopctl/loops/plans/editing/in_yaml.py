"""Setting values in the text of a YAML file."""

import yaml

from loopctl.loops.plans.editing.edits import Assignment, Route, Splice, insertion, line_after, newline_near

_BLOCK_STYLES = ("|", ">")


def splices_for(text: str, assignments: list[Assignment]) -> list[Splice]:
    root = yaml.compose(text, yaml.BaseLoader)
    assert root is not None
    return [_splice(text, _table_at(root, each.table), each) for each in assignments]


def _table_at(root: yaml.Node, route: Route) -> yaml.MappingNode:
    node = root
    for part in route:
        if isinstance(part, int):
            node = node.value[part]
        else:
            node = next(value for key, value in node.value if key.value == part)
    assert isinstance(node, yaml.MappingNode)
    return node


def _splice(text: str, table: yaml.MappingNode, assignment: Assignment) -> Splice:
    spelled = str(assignment.value).lower() if isinstance(assignment.value, bool) else assignment.value
    for key, value in table.value:
        if key.value == assignment.key:
            return _replacement(text, value, spelled)
    return _addition(text, table, f"{assignment.key}: {spelled}")


def _replacement(text: str, old: yaml.ScalarNode, spelled: str) -> Splice:
    start = old.start_mark.index
    old_spelling = text[start : old.end_mark.index].rstrip()
    if not old_spelling:
        return insertion(start, f" {spelled}")
    quote = old.style if old.style in ("'", '"') else ""
    return Splice(start, start + len(old_spelling), f"{quote}{spelled}{quote}")


def _addition(text: str, table: yaml.MappingNode, entry: str) -> Splice:
    """Add an entry below the last one whose end is plain to see, or else before the first."""
    first_key = table.value[0][0].start_mark
    if table.flow_style:
        return insertion(first_key.index, f"{entry}, ")
    indent = " " * first_key.column
    for key, value in reversed(table.value):
        if _ends_its_line(key, value):
            return line_after(text, value.end_mark.index, indent + entry)
    return insertion(first_key.index, entry + newline_near(text, first_key.index) + indent)


def _ends_its_line(key: yaml.Node, value: yaml.Node) -> bool:
    # An alias has the marks of its anchor, which comes earlier.
    is_alias = value.start_mark.index < key.start_mark.index
    return isinstance(value, yaml.ScalarNode) and value.style not in _BLOCK_STYLES and not is_alias
