"""The cluster's adapter passes the one contract suite, with a real server and a real worker behind it."""

import asyncio
from contextlib import contextmanager

import pytest
from adapters import test_contract as local
from support.repos import make_repo

from benchmarks.cluster_rig import NO_SERVER, ClusterRig, has_server
from fcao.adapters.cluster.adapter import ClusterAdapter
from fcao.adapters.cluster.cluster import Cluster
from fcao.config.profile import ClusterConfig, Profile
from fcao.testing.contract import AdapterContract
from fcao.workspace.checkout import Checkout
from fcao.workspace.private import GitWorkspace

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    if not has_server():
        pytest.skip(NO_SERVER)
    with ClusterRig(tmp_path_factory.mktemp("cluster")) as rig:
        rig.start_server()
        rig.start_worker("one", "--slots", "2")
        yield rig


class TestClusterAdapter(AdapterContract):
    @pytest.fixture(autouse=True)
    def places(self, shared_rig, home):
        self.settings, self.home = ClusterConfig(**shared_rig.settings(save_every=200)), home

    @contextmanager
    def adapter(self, behaviour):
        with local.TestCommandAdapter().adapter(behaviour) as command:
            agent = command._config
        root = make_repo(self.home / "project", {"README": "A project\n"})
        workspace = GitWorkspace(Checkout.find(root), "contract", self.home / "world")
        base = workspace.start(None).revision
        profile = Profile(agents={"default": agent}, cluster=self.settings)
        cluster = asyncio.run(
            Cluster.join(profile, root, self.home / "world/tickets", workspace, base, print)
        )
        yield ClusterAdapter(agent, cluster)
