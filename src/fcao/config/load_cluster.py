"""A worker's settings. It belongs to no project, so it reads no repository's file."""

from collections.abc import Mapping
from pathlib import Path

from fcao.config.cluster import read_cluster
from fcao.config.layers import Layer, Layers
from fcao.config.profile import ClusterConfig
from fcao.config.reading.document import Document
from fcao.config.reading.files import open_source
from fcao.config.sources import own_layer
from fcao.errors import UsageError


def load_cluster(profile: Path | None, options: Mapping[str, str]) -> ClusterConfig:
    named = [Layer.of(open_source(profile, "profile"))] if profile else []
    given = Layer.of(Document("options", {"cluster": dict(options)}))
    config = read_cluster(Layers(own_layer(), *named, given), Path.cwd())
    if config is None:
        raise UsageError("no cluster is named; give --address and --git, or a --profile with `cluster`")
    return config
