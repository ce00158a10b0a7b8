"""A world's learning goes into the history as it is, unless the history has moved meanwhile."""

import pytest

from fcao.core.forecast.experience import Experience, Measure, Sample
from fcao.core.forecast.learning import Run
from fcao.core.forecast.model import Subject

OWN, OTHER, UNFORESEEN = (Subject(agent, "m", "c", task) for agent, task in ("at", "bu", "av"))


def after(experience, *observations):
    experience = experience.copy()
    for one in observations:
        experience.take(one)
    return experience


def passed(agent):
    return Sample(Measure.FIRST_PASS, agent, 1.0)


HISTORY = after(Experience(), Run(OWN, 900), Run(OTHER, 50), Run(UNFORESEEN, 70), passed("a"), passed("b"))
KNOWN = HISTORY.about([OWN], ["a"])
SEEN = (Run(OWN, 2_000), passed("a"), Run(Subject("a", "m", "c", "new"), 1_500))


def test_to_adopt_is_to_learn_it_again():
    history, again = HISTORY.copy(), after(HISTORY, *SEEN)
    assert history.adopt(KNOWN, after(KNOWN, *SEEN)) and history == again
    assert list(history.durations.effects) == list(again.durations.effects)


@pytest.mark.parametrize(
    ("meanwhile", "more"),
    [([Run(OTHER, 60)], []), ([passed("a")], []), ([], [Run(UNFORESEEN, 80)]), ([], [passed("b")])],
)
def test_nothing_is_adopted_over_what_the_world_did_not_know(meanwhile, more):
    history = after(HISTORY, *meanwhile)
    assert not history.adopt(KNOWN, after(KNOWN, *SEEN, *more)) and history == after(HISTORY, *meanwhile)
