import pytest
from support.lone_agent import LoneAgent


@pytest.fixture
async def lone(tmp_path):
    async with LoneAgent(tmp_path) as agent:
        yield agent
