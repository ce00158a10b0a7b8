"""What is concluded from runs, on timelines that can be checked by hand."""

import json

import pytest
from click.testing import CliRunner
from msgspec import json as fast_json
from msgspec.structs import replace

from fcao.bench import comparing, timeline
from fcao.bench.arms import Arm
from fcao.bench.figures import figures
from fcao.bench.results import Results, Run, Trial
from fcao.bench.setting import JUDGED
from fcao.bench.summary import summarise
from fcao.bench.sweeps import at_delay
from fcao.bench.turns import Turn
from fcao.cli.benching import bench


def turn(agent, start_s, end_s, *calls, first=False, edited=(), tokens=1000):
    return Turn(
        agent=agent,
        is_first=first,
        is_twin=False,
        start_s=start_s,
        end_s=end_s,
        input=tokens,
        cached=0,
        output=0,
        fixed_share=0.5,
        calls=calls,
        edited=edited,
        test_runs=calls.count("bash"),
    )


def run(arm, makespan_s, turns, setting=JUDGED, **changes):
    known = {"claimed": True, "visible_pass": True, "hidden_pass": True, "seeded_mistakes": 0} | changes
    unknown = dict.fromkeys(["cost_usd", "saturation", "trouble", "telemetry"])
    trial = Trial(case="B", arm=arm, repeat=0, setting=setting)
    return Run(trial=trial, makespan_s=makespan_s, turns=turns, **known, **unknown)


TEAM = [
    turn("lead", 2, 5, "agent", "agent", first=True),
    turn("lead", 5, 8),
    turn("a", 9, 19, "edit_file", first=True, edited=("a.py",)),
    turn("b", 9, 29, "edit_file", first=True, edited=("b.py",)),
    turn("a", 19, 22),
    turn("b", 30, 33),
    turn("lead", 34, 37, "bash"),
    turn("lead", 38, 41, "agent"),
    turn("mender", 43, 47, "edit_file", first=True, edited=("a.py",)),
    turn("mender", 47, 50),
]
ALONE = [
    turn("one", 1, 21, "edit_file", first=True, edited=("a.py",), tokens=400),
    turn("one", 22, 25, tokens=400),
]


def test_the_critical_path_follows_the_slowest_worker():
    path = timeline.critical_path(TEAM, 51)
    assert [one.agent for one in path.turns] == ["lead", "b", "b", "lead", "lead", "mender", "mender"]
    assert (path.start_up_s, path.model_s, path.tools_s) == (2 + 4 + 2, 39, 4)


def test_rework_is_a_second_visit_to_a_finished_file():
    seen = figures(run(Arm.COORDINATOR, 51, TEAM))
    assert (seen.late_rework_tokens, seen.useful_work_ratio) == (2000, (13 + 23) / 55)
    assert (seen.verification_recompute_ratio, seen.repartitions, seen.cost_usd) == (1, None, None)


def test_tokens_that_were_not_reported_are_not_known():
    seen = figures(run(Arm.SINGLE, 26, [ALONE[0], replace(ALONE[1], input=None, output=None)]))
    assert (seen.tokens, seen.tokens_with_cache) == (None, None)


def test_the_parts_of_a_gain_add_up_and_the_value_has_its_four_terms():
    paired = [(run(Arm.COORDINATOR, 51, TEAM, hidden_pass=False), run(Arm.FCAO, 26, ALONE))]
    for gains, total in (comparing.time_gains(paired, True), 25), (comparing.token_gains(paired), 9200):
        assert gains.pop("total") == total == pytest.approx(sum(gains.values()))
    assert comparing.time_gains(paired, False)["fewer_turns"] is None
    assert list(comparing.fcao_value(paired).values()) == [7 + 6 + 51, 7, 6, 51, 0]


@pytest.mark.parametrize(
    ("makespan_s", "changes", "met"),
    [
        (25, {}, True),
        (26, {}, False),
        (25, {"claimed": False, "visible_pass": False}, False),
        (25, {"setting": at_delay(JUDGED, 1)}, None),
    ],
)
def test_a_target_is_met_only_by_finished_work_at_the_judged_setting(makespan_s, changes, met):
    theirs = run(Arm.SINGLE, 50, ALONE, changes.get("setting", JUDGED))
    runs = [theirs, run(Arm.FCAO, makespan_s, ALONE, **changes)]
    targets = summarise(Results(model=None, cores=2, jobs=1, runs=runs)).targets
    assert [target.met for target in targets] == [met, *[None] * 6]


@pytest.mark.parametrize(("saturation", "met"), [(0.1, True), (0.9, None)])
def test_a_win_that_may_come_from_a_busy_machine_is_not_judged(saturation, met):
    runs = [
        replace(one, saturation=saturation) for one in (run(Arm.SINGLE, 90, ALONE), run(Arm.FCAO, 30, ALONE))
    ]
    assert summarise(Results(model=None, cores=2, jobs=6, runs=runs)).targets[0].met is met


def test_saved_runs_are_shown_again_with_false_and_unseen_closures_apart(tmp_path):
    runs = [
        run(Arm.SINGLE, 50, ALONE, visible_pass=False, hidden_pass=None),
        run(Arm.FCAO, 9, ALONE, hidden_pass=False),
    ]
    (tmp_path / "runs.json").write_bytes(fast_json.encode(Results(model=None, cores=2, jobs=1, runs=runs)))
    shown = CliRunner().invoke(bench, ["--from", tmp_path / "runs.json", "-o", tmp_path / "out"])
    assert shown.exit_code == 0 and shown.stdout.startswith("A scripted model")
    assert json.loads((tmp_path / "out/summary.json").read_text())["closures"] == {
        "single": {"runs": 1, "claimed": 1, "false": 1, "unseen": 0},
        "fcao": {"runs": 1, "claimed": 1, "false": 0, "unseen": 1},
    }
    assert (tmp_path / "out/cases.png").read_bytes().startswith(b"\x89PNG")
