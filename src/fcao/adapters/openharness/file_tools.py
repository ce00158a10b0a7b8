"""The tools that read and write files in the driver, through the sandbox and within the agent's authority."""

import os
from pathlib import Path
from typing import BinaryIO

from openharness.tools.file_edit_tool import FileEditTool, FileEditToolInput
from openharness.tools.file_read_tool import FileReadTool, FileReadToolInput
from openharness.tools.file_write_tool import FileWriteTool, FileWriteToolInput

from fcao.adapters.changes import objection_to_changing, real_path
from fcao.adapters.local import Execution
from fcao.adapters.openharness.tool import Tool, ToolError, room_for_output

# Files are read whole, on the loop that all agents share.
LARGEST_FILE_BYTES = 8 * 2**20


async def _read(execution: Execution, arguments: FileReadToolInput) -> str:
    sandbox = execution.workplace.sandbox
    with sandbox.open_file(os.path.expanduser(arguments.path), "rb") as file:
        data = _contents(file)
    if b"\0" in data:
        raise ToolError(f"{arguments.path} is a binary file.")
    # Before the lines are numbered, or a secret of several lines would no longer be found.
    lines = sandbox.secrets.redact_bytes(data).splitlines()
    shown = _numbered(lines, arguments.offset, arguments.limit)
    end = arguments.offset + len(shown)
    if not shown:
        return f"(no lines there: the file has {len(lines)})"
    if end < len(lines):
        shown.append(f"[{len(lines) - end} more lines; go on with offset {end}]")
    return "\n".join(shown)


def _numbered(lines: list[bytes], offset: int, limit: int) -> list[str]:
    """As many whole lines as there is room for, and at least one."""
    shown: list[str] = []
    room = room_for_output()
    for number, line in enumerate(lines[offset : offset + limit], offset + 1):
        text = f"{number:>6}\t{line.decode(errors='replace')}"
        room -= len(text) + 1
        if room < 0 and shown:
            break
        shown.append(text)
    return shown


async def _write(execution: Execution, arguments: FileWriteToolInput) -> str:
    path = _changeable(execution, arguments.path)
    data = arguments.content.encode()
    if not arguments.create_directories and not path.parent.is_dir():
        raise ToolError(f"The folder of {arguments.path} does not exist.")
    with execution.workplace.sandbox.open_file(path, "wb") as file:
        file.write(data)
    return f"Wrote {arguments.path}"


async def _edit(execution: Execution, arguments: FileEditToolInput) -> str:
    with execution.workplace.sandbox.open_file(_changeable(execution, arguments.path), "r+b") as file:
        data = _contents(file)
        old, new = (_with_line_ends_of(data, text) for text in (arguments.old_str, arguments.new_str))
        found = data.count(old) if old else 0
        if not found:
            raise ToolError(f"old_str was not found in {arguments.path}.")
        replaced = found if arguments.replace_all else 1
        file.seek(0)
        file.write(data.replace(old, new, replaced))
        file.truncate()
    return f"Updated {arguments.path}: replaced {replaced} of {found} occurrences"


def _with_line_ends_of(data: bytes, text: str) -> bytes:
    """The model never sees carriage returns, and a file that has them must keep them."""
    has_only_crlf = 0 < data.count(b"\r\n") == data.count(b"\n")
    return (text.replace("\r\n", "\n").replace("\n", "\r\n") if has_only_crlf else text).encode()


def _contents(file: BinaryIO) -> bytes:
    data = file.read(LARGEST_FILE_BYTES + 1)
    if len(data) > LARGEST_FILE_BYTES:
        raise ToolError(f"The file is over {LARGEST_FILE_BYTES >> 20} MB. Use bash or grep on it.")
    return data


def _changeable(execution: Execution, given: str) -> Path:
    """The real path, if the agent's authority covers it. Outside the tree, the sandbox decides."""
    path = real_path(execution, given)
    if objection := objection_to_changing(execution, path):
        raise ToolError(
            f"Refused: {objection}. If the task needs this change, say so in fcao_lcc_submit. "
            f"Scratch files go in {execution.workplace.sandbox.tmp}."
        )
    return path


READ_FILE = Tool.like(FileReadTool, _read, "reading {0.path}", "Read a text file, with line numbers.")
WRITE_FILE = Tool.like(FileWriteTool, _write, "writing {0.path}", "Create or overwrite a text file.")
EDIT_FILE = Tool.like(
    FileEditTool,
    _edit,
    "editing {0.path}",
    "Replace the first occurrence of an exact string in a file, or all.",
)
