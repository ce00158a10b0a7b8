"""What a profile sets for every process: secrets, confinement and the project's environment."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from fcao.checks.environment import Environments
from fcao.config.profile import Profile
from fcao.runtime.git_logins import git_logins
from fcao.runtime.secret_files import known_secrets
from fcao.sandbox import Sandboxes, Secrets
from fcao.state_directory.layout import list_state_directories
from fcao.workspace.checkout import Checkout


@dataclass(frozen=True)
class Surroundings:
    secrets: Secrets
    sandboxes: Sandboxes
    environments: Environments

    @classmethod
    def of(cls, checkout: Checkout, profile: Profile, origins: tuple[Path, ...] = ()) -> "Surroundings":
        """On a worker, `origins` are the paths that mean the driver's checkout."""
        root, secrets = checkout.root, known_secrets(checkout, profile)
        # A checkout may lie in a hidden folder, such as another agent program's work trees.
        config = replace(profile.sandbox, readable=(*profile.sandbox.readable, str(root)))
        keys = [Path(profile.cluster.tls_key)] if profile.cluster and profile.cluster.tls_key else []
        logins = git_logins(checkout)
        sandboxes = Sandboxes(
            config,
            secrets=secrets,
            hidden=[*keys, *logins.files],
            env=logins.variables,
            screened=[checkout.state_dir, checkout.public_dir, *list_state_directories(root)],
        )
        return cls(secrets, sandboxes, Environments(root, sandboxes, profile.workspace.setup, origins))
