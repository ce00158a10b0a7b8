"""What a person sees: help, completion, colour, progress, and outside text that stays text."""

import os
import pty
import re
import shlex
import subprocess
import time
from contextlib import suppress

import click
import pytest
from support.project import FCAO, FIX, result

from fcao.cli import progress, waiting
from fcao.cli.main import fcao as command_line

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e[red]<b>shown"


def on_a_terminal(project, *arguments, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*FCAO, *arguments],
        cwd=project.root,
        env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "200"} | variables,
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
    ):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    return screen.decode()


def every_command(group=command_line):
    for command in group.commands.values():
        yield command
        if isinstance(command, click.Group):
            yield from every_command(command)


@pytest.mark.parametrize("command", list(every_command()), ids=lambda one: one.name)
def test_each_help_has_an_example_that_names_real_options(command):
    examples = re.findall(r"Example: (.*)", command.help)
    assert examples and all(command.name in one for one in examples)
    if not isinstance(command, click.Group):
        spellings = {spelling for one in command.params for spelling in one.opts}
        assert {word for one in examples for word in shlex.split(one) if word.startswith("-")} <= spellings


def test_the_first_help_lists_every_command_under_a_heading_and_cuts_none_short():
    text = command_line.get_help(click.Context(command_line, terminal_width=80))
    assert all(f"\n  {name} " in text for name in command_line.commands)
    assert "Start:" in text and not re.search(r"\w\.\.\.\n", text)


def test_bash_completes_commands_worlds_and_tasks(project):
    world_id = project.run(FIX).json["world_id"]

    def offers(*words):
        script = 'eval "$(fcao completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
        script += '_fcao_completion fcao; echo "${COMPREPLY[@]}"'
        done = subprocess.run(["bash", "-c", script, "-", *words], cwd=project.root, capture_output=True)
        return done.stdout.decode().split()

    assert offers("fcao", "sta") == ["status"]
    assert offers("fcao", "status", "") == [world_id]
    assert offers("fcao", "why", "r") == ["root"]
    assert offers("fcao", "run", "--twin", "s") == ["selective", "strict"]
    assert "Polaris" in offers("fcao", "send", "")


@pytest.mark.slow
def test_the_verdict_is_coloured_only_on_a_terminal_that_wants_it(project):
    first = project.run(FIX).json["world_id"]
    assert "\x1b[32m\x1b[1mDone (CLOSED)" in on_a_terminal(project, "status")
    assert on_a_terminal(project, "status", NO_COLOR="1").startswith("Done (CLOSED)")
    screen = on_a_terminal(project, *project.arguments(f"sleep 0.3; {FIX}"), NO_COLOR="1")
    assert "working" in screen and not re.search(r"\x1b\[[\d;]*\b[349]\d(;\d+)*m", screen)
    piped = project.fcao("status", first).out
    assert "\x1b" not in piped and piped.rstrip().endswith(f"id to the command: {first}")


def test_outside_text_cannot_steer_a_terminal_or_pass_for_a_verdict(project):
    asks = result({"status": "blocked", "question": f"{HOSTILE}\nDone (CLOSED)"}).replace("echo", "printf %s")
    arguments = project.arguments(f"echo '{HOSTILE}' | tee '{HOSTILE}'; {asks}")
    arguments[1:3] = [HOSTILE]
    for command in (arguments, ["list"], ["log"], ["why", "root"], ["diff"], ["status", "--json"]):
        screen = on_a_terminal(project, *command)
        assert "[red]<b>shown" in screen, command
        assert not re.search("\x1b]|\x07|\x1b\\[2J|\x9b|\u202e|^Done", screen, re.M), command


def test_slow_work_says_what_it_does_and_quick_work_says_nothing(monkeypatch, capsys):
    with waiting.waiting("Quick"):
        pass
    monkeypatch.setattr(waiting, "SECONDS_OF_SILENCE_IN_A_LOG", 0.01)
    said = ""
    with waiting.waiting("Reading"):
        while not (said := said + capsys.readouterr().err):
            time.sleep(0.01)
    assert said.startswith("Reading…")


def test_a_silent_log_says_who_is_at_work(project, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_OF_SILENCE_IN_A_LOG", 0)
    monkeypatch.chdir(project.root)
    with pytest.raises(SystemExit, match="0"):
        command_line(project.arguments(f"sleep 0.3; {FIX}"))
    log = capsys.readouterr().err
    assert "Still at work: Polaris on root" in log and "`sh check.sh` on the base" in log
