"""Holds docs/api.md to the product's names and signatures."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import hogscan
from hogscan.cli import COMMANDS

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
# A table's heading names a module, and its first column holds names within it.
ENTRIES = {
    f"{module}.{name}": arguments
    for module, rows in re.findall(r"^\| `(hogscan[\w.]*)` \|.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    for row in rows.splitlines()
    for name, arguments in re.findall(r"`([\w.]+)(?:\((.*?)\))?`", row.split("|")[1])
}


@pytest.mark.parametrize("module", ["", ".draw", ".motion", ".rescoring", ".compat.skimage"])
def test_every_public_name_imports_and_is_listed(module):
    module = import_module(f"hogscan{module}")
    for name in module.__all__:
        assert getattr(module, name) is not None
        assert any(f"{entry}.".startswith(f"{module.__name__}.{name}.") for entry in ENTRIES), name


def test_every_method_and_command_is_listed():
    members = {f"hogscan.Detector.{name}" for name in dir(hogscan.Detector) if name[0] != "_"}
    assert members - set(ENTRIES) == set()
    assert [name for name in COMMANDS if f"`hogscan {name} " not in PAGE] == []


def test_listed_parameters_and_defaults_are_real():
    for name, arguments in ENTRIES.items():
        listed = pkgutil.resolve_name(name)
        found = re.findall(r"(\w+)(?:=(\w*\(.*?\)|[^,]+))?", arguments)
        for parameter, default in found:
            real = inspect.signature(listed).parameters[parameter]
            if default != "...":
                expected = eval(default, {"HOG": hogscan.HOG}) if default else real.empty
                assert real.default == expected, (name, parameter)
