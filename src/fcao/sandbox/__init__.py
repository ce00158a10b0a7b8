"""Starting, confining and ending processes."""

from fcao.sandbox.dialogue import Dialogue
from fcao.sandbox.environment import base_environment
from fcao.sandbox.output import Excerpt, Finished
from fcao.sandbox.sandbox import Sandbox, Sandboxes
from fcao.sandbox.secrets import Secrets

__all__ = ["Dialogue", "Excerpt", "Finished", "Sandbox", "Sandboxes", "Secrets", "base_environment"]
