"""Makes the adapter for an agent of the profile. Each kind is imported only when it is needed."""

from collections.abc import Mapping
from pathlib import Path

from fcao.adapters.function import AgentFunction, FunctionAdapter
from fcao.adapters.protocol import Adapter
from fcao.config.profile import AdapterKind, AgentConfig
from fcao.errors import UsageError
from fcao.extras import require_extra
from fcao.sandbox import Secrets


def make_adapter(
    name: str, config: AgentConfig, root: Path, secrets: Secrets, functions: Mapping[str, AgentFunction]
) -> Adapter:
    if config.adapter is AdapterKind.FUNCTION:
        if name not in functions:
            raise UsageError("it is a Python function; pass it again to `fcao.resume(agents=...)`")
        return FunctionAdapter(name, functions[name])
    if config.adapter is AdapterKind.CONVERSATION:
        from fcao.adapters.conversation.adapter import ConversationAdapter

        return ConversationAdapter(root)
    if config.adapter is AdapterKind.HUMAN:
        from fcao.adapters.human.adapter import HumanAdapter

        return HumanAdapter()
    if config.adapter is AdapterKind.COMMAND:
        from fcao.adapters.command import CommandAdapter

        return CommandAdapter(name, config, root)
    if config.adapter is AdapterKind.OPENHARNESS:
        from fcao.adapters.openharness.adapter import OpenHarnessAdapter

        return OpenHarnessAdapter(name, config, secrets, root)
    if config.adapter is AdapterKind.ACP:
        require_extra("acp", "acp")
        from fcao.adapters.acp.adapter import AcpAdapter

        return AcpAdapter(name, config, root, secrets)
    if config.adapter is AdapterKind.A2A:
        require_extra("a2a", "a2a")
        from fcao.adapters.a2a.adapter import A2aAdapter

        return A2aAdapter(config, root)
    if config.adapter is AdapterKind.MCP:
        from fcao.adapters.mcp.adapter import McpAdapter

        return McpAdapter(name, config, root, secrets)
    raise UsageError(f"this version cannot run the {config.adapter} adapter")
