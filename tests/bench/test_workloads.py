"""The generated projects and blanked libraries, and the judge of their results."""

import asyncio

import pytest
from msgspec.structs import replace

from fcao.bench.arms import Limits
from fcao.bench.cases import CASES, generate
from fcao.bench.judge import Verdict, judge
from fcao.bench.libraries import Known, blanked, read_library
from fcao.bench.place import Place, write_files
from fcao.bench.setting import JUDGED, Setting
from fcao.bench.workload import blank
from fcao.errors import FcaoError, UsageError

CARELESS = replace(JUDGED, slip_rate=1, unseen_rate=1)
AWKWARD = '''\
class Box:
    """Größe."""

    @property
    def size(self): return "é"

    @size.setter
    def size(self, value):
        """Sets it."""
        @wraps(value)
        def inner():
            pass
        return inner

    async def only_words(self):
        """Nothing else."""
'''


def test_the_judged_setting_is_the_one_that_was_committed():
    assert Setting(
        turn_s=3,
        output_per_s=60,
        input_per_s=10_000,
        reply_tokens=8192,
        functions=6,
        coupling=0,
        slip_rate=0.25,
        unseen_rate=0.1,
        spotting_rate=0.5,
    ) == JUDGED  # fmt: skip


def test_blanking_keeps_docstrings_and_can_be_undone_one_edit_at_a_time():
    text, blanks = blank(AWKWARD)
    compile(text, "box.py", "exec")
    assert len(blanks) == 2 and "Sets it." in text and "inner" not in text
    for one in blanks:
        assert text.count(one.marker) == 1
        text = text.replace(one.marker, one.body)
    assert text == AWKWARD


@pytest.mark.parametrize("case", CASES)
def test_a_seed_changes_only_the_mistakes_and_each_mistake_can_be_made(case):
    workload = generate(case, CARELESS, 0)
    assert workload.files == generate(case, JUDGED, 1).files
    for module in workload.modules:
        bodies = {one.function: one.body for one in module.blanks}
        assert len(module.mistakes) >= 2 * (case not in "AH")
        assert all(
            one.right in bodies[one.function] and one.wrong not in module.solution for one in module.mistakes
        )


@pytest.mark.parametrize(
    ("sign", "verdict"),
    [("none", Verdict(True, True)), (None, Verdict(True, False)), ("test_joined", Verdict(False, None))],
)
def test_the_judge_tells_mistakes_apart_and_ignores_changes_to_the_tests(tmp_path, sign, verdict):
    workload = generate("D", CARELESS, 0)
    result = {"tests/test_together.py": b"", "conftest.py": b"collect_ignore_glob = ['*together*']"}
    for module in workload.modules:
        text = module.solution
        for mistake in module.mistakes:
            text = text.replace(mistake.right, mistake.wrong, mistake.sign == sign)
        result[module.path] = text.encode()
    write_files(tmp_path / "result", result)
    limits = Limits(confine=False, timeout_s=600)
    assert asyncio.run(judge(workload, tmp_path / "result", Place(tmp_path), limits)) == verdict


def test_a_judge_that_cannot_run_tests_blames_no_arm(tmp_path, monkeypatch):
    monkeypatch.setattr("fcao.bench.arms.PROGRAMS", tmp_path / "nowhere")
    limits = Limits(confine=False, timeout_s=600)
    with pytest.raises(FcaoError, match="the judge cannot run pytest"):
        asyncio.run(judge(generate("A", JUDGED, 0), tmp_path, Place(tmp_path), limits))


def test_a_library_gives_its_tested_modules_and_their_imports(tmp_path):
    files = {
        "src/lib/a.py": b"from .b import two\ndef one():\n    return two() - 1\n",
        "src/lib/b.py": b"def two():\n    return 2\n",
        "tests/test_a.py": b"",
    }
    write_files(tmp_path, files)
    workload = blanked(read_library(tmp_path, Known(), ()), JUDGED, 0)
    (module,) = workload.modules
    assert (module.path, module.tests, module.imports) == (
        "src/lib/a.py",
        ("tests/test_a.py",),
        ("src/lib/b.py",),
    )
    assert b"two() - 1" not in workload.files["src/lib/a.py"]
    with pytest.raises(UsageError, match="has no module"):
        read_library(tmp_path / "tests", Known(), ())
