"""Keeps the driver's work tree in step with what an agent does on a worker.

The driver then records that tree as it records any other, so it takes no worker's word for what changed.
"""

import threading
from pathlib import Path

from fcao.adapters.cluster.files import replace_files
from fcao.adapters.cluster.messages import AgentAnswer
from fcao.core.artifact import Work
from fcao.errors import FcaoError
from fcao.workspace.git_dirs import TREE_SETTINGS
from fcao.workspace.repository import ABSENT, Repository
from fcao.workspace.staging import Entry, put_entries, write_tree


class Mirror:
    def __init__(self, repository: Repository, folder: Path, memory: Path, start: Work) -> None:
        self._repository = repository
        self._folder = folder
        self._memory = memory
        self._onto = start.onto
        self._shown = start.revision.tree
        self._lock = threading.Lock()
        self._is_final = False

    def show(self, answer: AgentAnswer, is_final: bool) -> None:
        """Blocks. A checkpoint that comes after the final answer changes nothing."""
        with self._lock:
            if self._is_final:
                return
            self._is_final = is_final
            if answer.work:
                self._move_to(self._tree_of(answer.work, answer.worker))
            replace_files(self._memory, answer.memory)

    def _tree_of(self, work: Work, worker: str) -> str:
        commit = work.revision.commit
        names = (f"{commit}^{{tree}}", f"{commit}^@")
        found = self._repository.git.line("rev-parse", *names).split() if commit.isalnum() else []
        if found != [work.revision.tree, self._onto.commit]:
            raise FcaoError(f"the work of worker {worker} does not stand on the tree that it was given")
        return work.revision.tree

    def _move_to(self, tree: str) -> None:
        """git does the writing, as it follows no link and refuses paths such as `.git`."""
        repository = self._repository
        if changes := repository.changes(self._shown, tree):
            before = [Entry(one.old_mode, one.old_id, one.path) for one in changes if one.old_mode != ABSENT]
            after = [Entry(one.new_mode, one.new_id, one.path) for one in changes if one.new_mode != ABSENT]
            # Of just the paths that differ, so that the cost does not grow with the project.
            with repository.index_of(repository.empty_tree) as git:
                put_entries(git, after)
                wanted = write_tree(git)
            with repository.index_of(repository.empty_tree) as git:
                put_entries(git, before)
                settings = TREE_SETTINGS | {"core.sparseCheckout": "false"}
                git.over(self._folder).configured(settings).run("read-tree", "--reset", "-u", wanted)
        self._shown = tree
