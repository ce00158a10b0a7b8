"""Files under an ignore rule travel between the driver and its workers."""

import pytest
from support.project import FIX
from support.repos import write_files


@pytest.mark.slow
def test_worker_delivers_added_files_and_returns_the_others(project, cluster):
    write_files(project.root, {".git/info/exclude": "excluded.txt\n"})
    first_attempt = (
        "echo one > first.local; echo two > second.local; echo 3 > third.local; git add -f first.local"
    )
    second_attempt = (
        f"{FIX}; git add -f second.local; rm third.local; echo 4 > fourth.local; echo 5 > excluded.txt"
    )
    script = f"if [ -e second.local ]; then {second_attempt}; else {first_attempt}; fi"

    ran = project.run(script, cluster=cluster.settings())

    assert [project.delivered(ran, name) for name in ("first.local", "second.local")] == ["one", "two"]
    assert project.fcao("diff", "--ignored", "--json").json["files"] == ["excluded.txt", "fourth.local"]
