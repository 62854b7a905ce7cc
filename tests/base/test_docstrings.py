"""Every public name has a docstring, which is what an editor shows, and it explains each parameter."""

import ast
import inspect
import re
import sys
from functools import cache, cached_property
from importlib import import_module
from itertools import pairwise

import pytest

from tests.support.public_names import MODULES


@pytest.mark.parametrize("module", MODULES)
def test_public_names_are_explained(module):
    exports = import_module(module)
    found = [gap for name in exports.__all__ for gap in gaps(name, getattr(exports, name))]
    assert not found, "Name each parameter in `backticks`, and say what it is for:\n" + "\n".join(found)


class Sample:
    """Has a `size`."""

    size: int
    colour: str
    """Any."""
    weight: int

    def bare(self):
        pass

    def partial(self, first, *, second):
        """Use `first`, and not the second."""


def test_each_kind_of_gap_is_found():
    assert sorted(gaps("Sample", Sample)) == [
        "Sample.bare: no docstring",
        "Sample.partial: second",
        "Sample: weight",
    ]


def gaps(name, thing):
    if not (inspect.isclass(thing) or inspect.isfunction(thing)):
        if not any(name in described(module) for module in modules_with(name, thing)):
            yield f"{name}: no docstring under its assignment"
        return
    # A method may inherit its docstring, but a class must not pass with that of Exception or BaseModel.
    text = thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)
    if not text or text.startswith(f"{thing.__name__}("):
        yield f"{name}: no docstring"
        text = ""
    elif inspect.isfunction(thing):
        yield from unexplained(name, parameters(thing), text)
    if inspect.isclass(thing):
        for base in filter(is_ours, thing.__mro__):
            yield from class_gaps(name, base, f"{text} {base.__doc__}")


def class_gaps(name, cls, text):
    fields = set(inspect.get_annotations(cls)) - described(cls)
    yield from unexplained(name, sorted(fields - {"model_config"}), text)
    for key, member in list(vars(cls).items()):
        function = unwrapped(member)
        if not inspect.isfunction(function) or not is_written(function):
            continue
        if key == "__init__":
            yield from unexplained(name, parameters(function), f"{text} {function.__doc__}")
        elif not key.startswith("_"):
            yield from gaps(f"{name}.{key}", function)


def unexplained(name, wanted, text):
    quoted = set(re.findall(r"`\**(\w+)", text) + re.findall(r"^ +\**(\w+): ", text, re.MULTILINE))
    missing = [each for each in wanted if each not in quoted and not each.startswith("_")]
    if missing:
        yield f"{name}: {', '.join(missing)}"


def parameters(function):
    return [each for each in inspect.signature(function).parameters if each not in ("self", "cls")]


def unwrapped(member):
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return getattr(member, "__func__", member)


def is_ours(thing):
    return thing.__module__.startswith(("prao.", "tests."))


def is_written(function):
    """Dataclasses, named tuples and pydantic add methods of their own."""
    return is_ours(function) and function.__code__.co_filename.endswith(".py")


def modules_with(name, thing):
    ours = [module for key, module in list(sys.modules.items()) if key.startswith("prao.")]
    return [module for module in ours if vars(module).get(name) is thing]


@cache
def described(owner):
    """The attributes of a class or a module that have a string under their assignment."""
    tree = ast.parse(inspect.getsource(owner))
    body = tree.body[0].body if inspect.isclass(owner) else tree.body
    return {
        ast.unparse(first.target if isinstance(first, ast.AnnAssign) else first.targets[0])
        for first, second in pairwise(body)
        if isinstance(first, ast.Assign | ast.AnnAssign)
        and isinstance(second, ast.Expr)
        and isinstance(second.value, ast.Constant)
    }
