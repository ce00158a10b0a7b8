"""The programs of an installed environment, as a tree's own environment needs them."""

import os
import re

from msgspec import Struct, field

from fcao.checks.python.interpreter import Interpreter

_NOT_CARRIED_OVER = re.compile(r"(python|pypy)[\d.t]*|(de)?activate.*|pydoc\.bat", re.IGNORECASE)
# pip and uv name the interpreter on a second line, for `sh`, when its path is long or has spaces.
_HEADER = re.compile(rb"#!(?:/bin/sh\n'''exec' )?[\"']?([^\n]*/)python[\d.t]*\b[^\n]*\n(?:' '''\n)?")
_ENTRY_POINT = re.compile(r"([\w.]+):(\w+)([\w.]*)")


class Scripts(Struct):
    python: dict[str, str] = field(default_factory=dict)
    """By name, the source of each Python script, without the lines that choose its interpreter."""
    others: dict[str, str] = field(default_factory=dict)
    """By name, the path of each other program."""


def installed_scripts(interpreter: Interpreter) -> Scripts:
    scripts = Scripts()
    own_folder = os.path.realpath(os.path.dirname(interpreter.executable))
    for folder in reversed(dict.fromkeys(filter(os.path.isdir, interpreter.script_folders))):
        for entry in os.scandir(folder):
            if (
                _NOT_CARRIED_OVER.fullmatch(entry.name)
                or not entry.is_file()
                or not os.access(entry, os.R_OK)
            ):
                continue
            with open(entry, "rb") as file:
                header = _HEADER.match(file.read(1024))
                if header and (
                    interpreter.is_virtual or os.path.realpath(os.fsdecode(header[1])) == own_folder
                ):
                    file.seek(header.end())
                    scripts.python[entry.name] = os.fsdecode(file.read())
                elif interpreter.is_virtual:
                    scripts.others[entry.name] = entry.path
    return scripts


def declared_scripts(entry_points: dict[str, object]) -> dict[str, str]:
    """The source of each of a project's own console scripts, so that a new one needs no install."""
    return {
        name: f"import sys\nfrom {match[1]} import {match[2]}\nsys.exit({match[2]}{match[3]}())\n"
        for name, target in entry_points.items()
        if re.fullmatch(r"\w[\w.-]{0,99}", name)
        and not _NOT_CARRIED_OVER.fullmatch(name)
        and (match := _ENTRY_POINT.fullmatch(str(target)))
    }
