"""Commands whose standard output or error cannot be written."""

import os
import subprocess
from pathlib import Path

import pytest
from support.project import FCAO, FIX

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
REASONS = {">/dev/full": "No space left on device", ">&-": "Bad file descriptor"}


def run_redirected(project, redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *FCAO, *arguments]
    return subprocess.run(command, cwd=project.root, input="", stderr=subprocess.PIPE, text=True, timeout=120)


def format_message(redirection):
    return f"fcao: cannot write to standard output: {REASONS[redirection]}. Only the output is lost.\n"


@pytest.mark.parametrize("redirection", REASONS)
def test_run_delivers_its_branch_and_exits_1(project, redirection):
    process = run_redirected(project, redirection, *project.arguments(FIX))

    assert process.returncode == 1
    assert process.stderr.endswith(format_message(redirection)) and process.stderr.count("fcao:") == 1
    assert project.delivered(project.fcao("status", "--json"), "answer.txt") == "right"


@pytest.mark.slow
@pytest.mark.parametrize("redirection", REASONS)
def test_each_command_prints_one_line_and_exits_1(project, redirection):
    certificate = project.run(FIX).json["certificate"]
    commands = (
        *("--help", "--version", "status", "status --json", "list", "log", "log --json", "diff", "why root"),
        *("metrics", "replay", "report -o -", "schema plan", "completion bash", f"verify {certificate}"),
        *("resume", "stop --json", "merge", "clean"),
    )
    for command in commands:
        process = run_redirected(project, redirection, *command.split())
        errors = [line for line in process.stderr.splitlines(keepends=True) if "not running" not in line]
        assert (process.returncode, errors) == (1, [format_message(redirection)]), command


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_unwritable_standard_error_keeps_the_exit_code_and_the_output(project, redirection):
    output_path = project.folder / "output"

    process = run_redirected(project, f"{redirection} >{output_path}", "status")

    assert (process.returncode, output_path.read_text()) == (2, "")


def test_pipe_closed_by_its_reader_exits_1_without_a_message(project):
    reader, writer = os.pipe()
    os.close(reader)

    process = subprocess.run(
        [*FCAO, "list", "--json"], cwd=project.root, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)

    assert (process.returncode, process.stderr) == (1, b"")


def test_goal_from_closed_standard_input_is_a_usage_error(project):
    process = run_redirected(project, "<&-", "run", "-")

    assert (process.returncode, process.stderr) == (2, "fcao: GOAL is `-`, but standard input is closed\n")
