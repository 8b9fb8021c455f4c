"""Code outside ``types/`` asks a handler's flags, and never tests for a type's name."""

import ast
import re
from pathlib import Path

import pytest

import mcp_resources
from mcp_resources.handlers import registry

ROOT = Path(mcp_resources.__file__).parent
# An expression that holds an entry's type, and a constant that holds a built-in type's name.
TYPE = re.compile(r"""(.*(\.|__))?types?(__in)?|.*(\[|\.get\()'type'[\])]""")
CONSTANT = re.compile(r"(.*\.)?((DOCUMENT|FIGURE)_TYPE|TYPES)")
QUERY = re.compile(r"Q|.*\.(filter|exclude|get)")


def is_name(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(is_name, node.elts))
    if isinstance(node, ast.Constant):
        return node.value in registry.BUILT_IN
    return bool(CONSTANT.fullmatch(ast.unparse(node)))


def names_a_type(node):
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        return any(map(is_name, sides)) and any(TYPE.fullmatch(ast.unparse(s)) for s in sides)
    if isinstance(node, ast.Call) and QUERY.fullmatch(ast.unparse(node.func)):
        return any(TYPE.fullmatch(k.arg or "") and is_name(k.value) for k in node.keywords)
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return len(node.elts) > 1 and all(map(is_name, node.elts))
    return False


def offences(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if names_a_type(node)]


@pytest.mark.parametrize(
    "source",
    [
        'definition.type == "upload"',
        'data.get("type") != "upload"',
        'type in ("text", "wiki")',
        "handler.type == visibility.FIGURE_TYPE",
        "DOCUMENT_TYPE in types",
        'rows.filter(live__type="model")',
        'Q(type__in=["sql"])',
        'FOLLOWED = ("directory", "storage")',
    ],
)
def test_each_way_of_naming_a_type_is_found(source):
    assert offences(source)


def test_no_code_outside_the_types_tests_for_a_built_in_type():
    modules = [path.relative_to(ROOT) for path in ROOT.rglob("*.py")]
    found = [
        f"{module}:{line}"
        for module in modules
        if not {"types", "migrations"} & set(module.parts)
        for line in offences((ROOT / module).read_text(encoding="utf-8"))
    ]
    assert found == []
