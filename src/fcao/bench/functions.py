"""Makes up functions on lists of numbers, each with a docstring that says all that it does."""

import random

RESULT = "return [*values, len(values)]"
GUARD = "len(values) > 50"
_STEPS = (
    ("Add {k} to each number.", "values = [value + {k} for value in values]"),
    ("Multiply each by {k}, modulo 1009.", "values = [value * {k} % 1009 for value in values]"),
    ("Move the first number to the end.", "values = [*values[1:], *values[:1]]"),
    ("Reverse the order.", "values = list(reversed(values))"),
    ("Add to each {k} times its index.", "values = [value + {k} * at for at, value in enumerate(values)]"),
    ("Replace each by the sum up to it.", "values = [sum(values[: at + 1]) for at in range(len(values))]"),
    ("Add {k} to the even numbers.", "values = [value if value % 2 else value + {k} for value in values]"),
    ("Take each XOR {k}.", "values = [value ^ {k} for value in values]"),
    ("Append the sum modulo {k}.", "values = [*values, sum(values) % {k}]"),
)
USUAL_STEPS = 12


def function_source(name: str, steps: int, builds_on: str | None) -> str:
    dice = random.Random(name)
    chosen = [(dice.choice(_STEPS), dice.randint(2, 97)) for _ in range(steps)]
    told = [words.format(k=k) for (words, _), k in chosen]
    lines = [code.format(k=k) for (_, code), k in chosen]
    if steps:
        told.insert(0, "Raise ValueError for more than 50 numbers.")
        lines[:0] = [f"if {GUARD}:", '    raise ValueError("too many numbers")']
    if builds_on:
        told.append(f"Append the sum of `{builds_on}` of the first three numbers.")
        lines.append(f"values = [*values, sum({builds_on}(values[:3]))]")
    told.append("Return the numbers as a list, with their count appended.")
    docstring = ['"""Takes a list of numbers, and does this in order.', "", *told, '"""']
    body = "".join(f"    {line}\n" if line else "\n" for line in (*docstring, *lines, RESULT))
    return f"def {name}(values):\n{body}"
