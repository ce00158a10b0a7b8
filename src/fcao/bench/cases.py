"""The generated projects, A to H."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fcao.bench.functions import GUARD, RESULT, USUAL_STEPS, function_source
from fcao.bench.setting import Setting
from fcao.bench.workload import Mistake, Module, Workload, blank, happens

_NAMES = ("orders", "prices", "stock", "taxes", "routes", "rebates", "refunds", "ledger")
_SHOWN = [3, 14, 15, 92, 65]
_HELD_BACK = ([2, 71, 82], list(range(50)))
_SETTINGS = '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
_Solved = dict[str, Callable[[list[int]], list[int]]]


@dataclass(frozen=True)
class Case:
    title: str
    sizes: tuple[float, ...]
    """Of each module, against the usual one. 0 is a single function of one line."""
    coupling: float | None = None
    faultless: bool = False
    breaks_merge: bool = False
    underestimated: bool = False
    test_s: float = 0
    overlooks_last: bool = False


CASES = {
    "A": Case("tiny task", (0,), faultless=True),
    "B": Case("independent branches", (1,) * 6),
    "C": Case("high coupling", (1,) * 4, coupling=1),
    "D": Case("hidden defect", (1,) * 4, breaks_merge=True),
    "E": Case("temporal breach", (1, 1, 1, 3), underestimated=True),
    "F": Case("verification queue", (0.5,) * 8, test_s=2),
    "G": Case("false closure", (1,) * 4, overlooks_last=True),
    "H": Case("Twin overhead", (0,) * 3, faultless=True),
}


def generate(name: str, setting: Setting, seed: int) -> Workload:
    """The seed chooses the mistakes, and nothing else."""
    case, names = CASES[name], _NAMES[: len(CASES[name].sizes)]
    links = round((setting.coupling if case.coupling is None else case.coupling) * (len(names) - 1))
    files = {"pyproject.toml": _SETTINGS, ".gitignore": "__pycache__/\n", "shop/__init__.py": ""}
    hidden, modules = {}, []
    solved: _Solved = {}
    for at, (module, size) in enumerate(zip(names, case.sizes, strict=True)):
        before = names[at - 1] if 0 < at <= links else None
        functions = [f"{module}_{n}" for n in range(1, max(1, round(size * setting.functions)) + 1)]
        sources = [
            function_source(one, USUAL_STEPS * bool(size), before and f"{before}_1") for one in functions
        ]
        exec("\n".join(sources), solved)
        solution = "\n\n".join([f"from shop.{before} import {before}_1\n"] * bool(before) + sources)
        path, tests = f"shop/{module}.py", f"tests/test_{module}.py"
        files[path], blanks = blank(solution)
        files[tests] = _tests(module, functions, solved, case.test_s)
        hidden[f"tests/test_hidden_{module}.py"] = _hidden_tests(module, functions, solved, bool(size))
        mistakes = [] if case.faultless else list(_mistakes(module, functions, setting, (seed, name, module)))
        if case.breaks_merge and at == 0:
            mistakes = [one for one in mistakes if one.function != functions[0] or one.right != RESULT]
            mistakes.append(_wrong_type(functions[0]))
        modules.append(
            Module(
                path=path,
                solution=solution,
                blanks=blanks,
                tests=(tests,),
                imports=(f"shop/{before}.py",) * bool(before),
                mistakes=tuple(mistakes),
                overlooked=case.overlooks_last and module == names[-1],
            )
        )
    if case.breaks_merge:
        files["tests/test_together.py"] = _joint_test(names[0], names[1], solved)
    usual_tokens = sum(len(one.body) for one in modules[0].blanks) // 4
    return Workload(
        name=name,
        files={path: text.encode() for path, text in files.items()},
        modules=tuple(modules),
        hidden={path: text.encode() for path, text in hidden.items()},
        guess_s=3 * setting.turn_s + setting.seconds(0, usual_tokens) if case.underestimated else None,
    )


def _mistakes(module: str, functions: list[str], setting: Setting, seed: object) -> Iterator[Mistake]:
    last = functions[-1]
    if happens(setting.slip_rate, seed, "slip"):
        yield Mistake(
            function=last, right=RESULT, wrong="return [*values, len(values) + 1]", sign=f"test_{last}"
        )
    if happens(setting.unseen_rate, seed, "unseen"):
        probe = f'python -c "from shop.{module} import {last}; {last}([1] * 50)"'
        spotted = happens(setting.spotting_rate, seed, "spotted")
        yield Mistake(function=last, right=GUARD, wrong="len(values) >= 50", sign=None, probe=probe * spotted)


def _wrong_type(function: str) -> Mistake:
    return Mistake(
        function=function, right=RESULT, wrong="return tuple(values + [len(values)])", sign="test_joined"
    )


def _tests(module: str, functions: list[str], solved: _Solved, seconds: float) -> str:
    tests = [
        f"def test_{one}():\n    assert list({module}.{one}({_SHOWN})) == {solved[one](_SHOWN)}\n"
        for one in functions
    ]
    if seconds:
        return "\n\n".join([f"import time\n\nfrom shop import {module}\n", *tests, _slow(module, seconds)])
    return "\n\n".join([f"from shop import {module}\n", *tests])


def _slow(module: str, seconds: float) -> str:
    return f"def test_at_length():\n    assert {module}.{module}_1([1])\n    time.sleep({seconds})\n"


def _hidden_tests(module: str, functions: list[str], solved: _Solved, guarded: bool) -> str:
    lines = ["import pytest", f"from shop import {module}"]
    for one in functions:
        lines.append(f"def test_{one}():")
        lines += [f"    assert list({module}.{one}({given})) == {solved[one](given)}" for given in _HELD_BACK]
        lines += [f"    pytest.raises(ValueError, {module}.{one}, [1] * 51)"] * guarded
    return "\n".join(lines)


def _joint_test(first: str, second: str, solved: _Solved) -> str:
    expected = solved[f"{first}_1"](_SHOWN) + solved[f"{second}_1"](_SHOWN)
    joined = f"{first}.{first}_1({_SHOWN}) + {second}.{second}_1({_SHOWN})"
    return f"from shop import {first}, {second}\n\n\ndef test_joined():\n    assert {joined} == {expected}\n"
