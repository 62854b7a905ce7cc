"""Telling whether a function's code has changed."""

import inspect
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from types import CodeType
from typing import Any

from prao.base.values import fingerprint

_CONSTANTS = (str, int, float, Decimal, date, timedelta, tuple, frozenset)


def code_hash(function: Callable[..., Any]) -> str:
    """Return a hash of a function, its defaults and the constants that it names, but not of what it calls.

    It is taken from the compiled code, since the file may have changed after it was imported. So it is
    blind to comments, and differs between versions of Python.
    """
    if isinstance(function, partial):
        return fingerprint(code_hash(function.func), _spelt((*function.args, *function.keywords.items())))[
            :12
        ]
    plain = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(plain):
        return code_hash(type(plain).__call__) if inspect.isfunction(type(plain).__call__) else ""
    named = inspect.getclosurevars(plain)
    # A global in lower case may be a counter or a cache, which would make every hash a new one.
    constants = {name: value for name, value in named.globals.items() if name.isupper()} | dict(
        named.nonlocals
    )
    defaults = (*(plain.__defaults__ or ()), *(plain.__kwdefaults__ or {}).values())
    return fingerprint(_spelt((plain.__code__, defaults, *sorted(constants.items()))))[:12]


def _spelt(value: Any) -> Any:
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, value.co_varnames, _spelt(value.co_consts)]
    if isinstance(value, tuple):
        return list(map(_spelt, value))
    if isinstance(value, frozenset):
        return sorted(repr(_spelt(each)) for each in value)
    return repr(value) if value is None or isinstance(value, _CONSTANTS) else type(value).__name__
