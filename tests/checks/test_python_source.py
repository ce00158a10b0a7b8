"""Reading a project's files emits none of their warnings, and keeps a host program's warning filters."""

import subprocess
import sys

HOST_PROGRAM = r"""
import pathlib, sys, warnings
from fcao.checks.protection.doctests import splice_doctests
from fcao.checks.python.inputs import read_setup_code
from fcao.checks.python.manifest import read_declared
from fcao.config.paths import _compiles

source = 'setup(install_requires=["six"], pattern="\\d")'
pathlib.Path("setup.py").write_text(source)
filters, replacements = warnings.filters, set()
sys.setprofile(lambda *_: replacements.add(warnings.filters is not filters))
assert read_setup_code(pathlib.Path()) != source
assert "six" in str(read_declared(pathlib.Path()).dependencies)
assert splice_doctests("a.py", source, source) == source
assert _compiles("app/[[slug]]")
print(replacements)
"""


def test_parsing_neither_warns_nor_replaces_the_warning_filters(tmp_path):
    command = [sys.executable, "-W", "always", "-c", HOST_PROGRAM]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (result.stdout, result.stderr) == ("{False}\n", "")
