"""Finds the commands that build and run the test suites of CMake and Meson projects."""

import re
from pathlib import Path

from fcao.checks.files import has_file, read_text

CTEST_REPORT = "build-ctest/junit.xml"
MESON_REPORT = "build-meson/meson-logs/testlog.junit.xml"
_ENABLES_TESTING = re.compile(r"\benable_testing\s*\(|\binclude\s*\(\s*CTest\b", re.IGNORECASE)
_ADDS_TESTS = re.compile(r"\w*(add_tests?|discover_tests)\s*\(", re.IGNORECASE)
_TEST_OPTION = re.compile(
    r"""\b(?:cmake_dependent_)?option\s*\(\s*(\w*TEST(?:S|ING)?)\s*(?:"[^"]*")?\s*([^\s)]*)""", re.IGNORECASE
)
_FALSE_VALUES = ("", "OFF", "FALSE", "NO", "0")


def find_ctest_command(project: Path) -> str | None:
    """Return None unless the project's CMake files declare tests."""
    if not has_file(project, "CMakeLists.txt"):
        return None
    text = _read_build_files(project, "CMakeLists.txt", "*.cmake")
    if not (_ENABLES_TESTING.search(text) and _ADDS_TESTS.search(text)):
        return None
    # The build directory ignores itself, so an agent that runs this command does not deliver it.
    return (
        "mkdir -p build-ctest && cd build-ctest && echo '*' > .gitignore"
        f" && cmake{_format_test_option(text)} .. && cmake --build . -j 2"
        " && ctest --output-on-failure --output-junit junit.xml"
    )


def find_meson_command(project: Path) -> str | None:
    """Return None unless the project's Meson files declare tests."""
    if has_file(project, "meson.build") and re.search(
        r"^\s*test\s*\(", _read_build_files(project, "meson.build"), re.MULTILINE
    ):
        return "meson setup build-meson && meson test -C build-meson --print-errorlogs"
    return None


def _read_build_files(project: Path, *patterns: str) -> str:
    """Return the text of the matching files up to two directories down, without comments."""
    paths = (
        path.relative_to(project)
        for prefix in ("", "*/", "*/*/")
        for pattern in patterns
        for path in sorted(project.glob(prefix + pattern))
    )
    texts = (
        read_text(project, str(path))
        for path in paths
        if len(path.parts) == 1 or not has_file(project, f"{path.parts[0]}/CMakeCache.txt")
    )
    return re.sub(r"(?m)^\s*#.*", "", "\n".join(texts))


def _format_test_option(text: str) -> str:
    """Return the `-D` argument that enables the tests, if the first option for tests is off by default."""
    match = _TEST_OPTION.search(text)
    is_general = match and not re.search(r"DISABLE|SKIP|NO_|FUZZ|CUDA|GTEST|GOOGLE", match[1].upper())
    return f" -D{match[1]}=ON" if match and is_general and match[2].upper() in _FALSE_VALUES else ""
