"""Names of the files and directories that tools create, in the syntax of both `fnmatch` and `.gitignore`."""

from fcao.state_directory.layout import PUBLIC_DIRECTORY_NAME

CACHE_NAMES = (
    ".git", PUBLIC_DIRECTORY_NAME, "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache",
    ".hypothesis", ".tox", ".nox", ".coverage", ".DS_Store", ".aider.*.history*", ".aider.tags.cache*",
)  # fmt: skip
"""Never recorded, since `git add -f DIRECTORY` adds them unintentionally."""
PACKAGE_DIRECTORY_NAMES = ("*.egg-info", ".venv", "node_modules")
"""Installed packages. A project may also track such a directory as a test fixture."""
MARKER_FILES = ("CACHEDIR.TAG", "pyvenv.cfg")
"""These identify caches, such as Rust's `target/`, and virtual environments under any name."""
BUILD_MARKER_FILES = ("CMakeCache.txt", "build.ninja")
"""These identify an ignored directory as a build directory. In-source builds put them beside sources."""
COMPILED_FILE_SIGNATURES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n")
"""The first bytes of ELF files, Mach-O files, Java classes and static libraries."""
