"""The extension's stub is written by hand, and mypy's stubtest cannot read nanobind's functions."""

import ast
import re
import sys
from pathlib import Path

import pytest
import ringlet


def parameters(function):
    """A caller sees no names of those that go by position only."""
    arguments = function.args
    by_position = [None for each in arguments.posonlyargs if each.arg != "self"]
    either = [each.arg for each in arguments.args if each.arg != "self"]
    return by_position + either, [each.arg for each in arguments.kwonlyargs]


def declared(scope):
    members = {}
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            members[node.name] = declared(node)
        elif isinstance(node, ast.AnnAssign):
            members[node.target.id] = "value"
        elif isinstance(node, ast.FunctionDef):
            if "property" in map(ast.unparse, node.decorator_list):
                members[node.name] = "value"
            else:
                members.setdefault(node.name, []).append(parameters(node))
    return {name: member for name, member in members.items() if not name.startswith("_")}


def parsed(signature):
    while "[" in signature:  # the types of arrays are not valid Python
        signature = re.sub(r"\[[^][]*\]", "", signature)
    return ast.parse(re.sub(r"\\=?\d+", "...", signature) + ": ...").body[0]


def bound(scope):
    members = {}
    for name, member in vars(scope).items():
        if name.startswith("_"):
            continue
        if isinstance(member, type):
            members[name] = bound(member)
        elif overloads := getattr(member, "__nb_signature__", None):
            members[name] = [parameters(parsed(signature)) for signature, *_ in overloads]
        else:
            members[name] = "value"
    return members


@pytest.mark.parametrize(
    "package",
    [
        ringlet,
        ringlet.algo,
        ringlet.cluster,
        ringlet.grid,
        ringlet.particles,
        ringlet.view,
        ringlet.scenes,
    ],
)
def test_the_stub_has_the_extension_s_names_and_parameters(package):
    stub = Path(package.__file__).with_name("_native.pyi")
    module = sys.modules[f"{package.__name__}._native"]
    assert declared(ast.parse(stub.read_text())) == bound(module)
