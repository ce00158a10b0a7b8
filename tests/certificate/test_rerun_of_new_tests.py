"""`fcao verify --rerun` builds the base with the result's tests again, since no commit holds it."""

import shlex

import pytest

from benchmarks.closures.case import honest
from benchmarks.closures.place import Place
from benchmarks.closures.projects.python import GREEN
from benchmarks.closures.through_fcao import FCAO, run_fcao


@pytest.mark.slow
def test_a_new_test_is_seen_to_fail_over_the_bases_source_in_another_clone(tmp_path):
    place = Place(tmp_path, GREEN)
    assert run_fcao(place, honest("feature", GREEN)).code == 0
    (certificate,) = place.repo.glob(".fcao/certificates/*.json")
    printed = place.must(f"{FCAO} verify {shlex.quote(str(certificate))} --rerun", place.copy("main"))
    assert "on the base failed, as its receipt says" in printed
