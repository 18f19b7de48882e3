"""Tests that help() explains every public name and argument, and that its examples are right."""

import doctest
import functools
import inspect
import re

import pytest
from gnuradio import qec


def arguments_and_prose(function):
    """Splits a docstring into the names of the arguments and the rest.

    pybind11's functions have no inspectable signature, but start their docstring with one.
    """
    text = function.__doc__ or ""
    if inspect.isfunction(function):
        names = list(inspect.signature(function).parameters)
    else:
        signature = rf"^(?:\d\. )?{function.__name__}\(.*"
        lines = " ".join(re.findall(signature, text, re.MULTILINE))
        names = re.findall(r"[( ](\w+): ", lines)
        text = re.sub(signature, "", text, flags=re.MULTILINE)
    return [name for name in names if name not in ("self", "cls")], text.strip()


def assert_documented(function, class_docstring=""):
    names, prose = arguments_and_prose(function)
    assert prose or class_docstring, function
    for name in names:
        assert re.search(rf"\b{name}\b", f"{class_docstring} {prose}"), (function, name)


@pytest.mark.parametrize("name", qec.__all__)
def test_a_public_name_and_each_of_its_arguments_is_documented(name):
    public = getattr(qec, name)
    if not isinstance(public, type):
        assert_documented(public)
        return
    assert public.__doc__
    for attribute in vars(public):
        value = getattr(public, attribute)
        if attribute in ("__init__", "__new__"):
            assert_documented(value, public.__doc__)
        elif attribute.startswith("_"):
            continue
        elif isinstance(value, property | functools.cached_property):
            assert value.__doc__, attribute
        elif inspect.isroutine(value):
            assert_documented(value)


@pytest.mark.parametrize(
    "name", [x for x in qec.__all__ if ">>>" in (getattr(qec, x).__doc__ or "")]
)
def test_an_example_gives_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(getattr(qec, name).__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
