"""Fixtures. Each test has a server and a warehouse of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from servers import Server, skep_server


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--skep", type=Path, default="target/release/skep", help="the skep binary")


@pytest.fixture(scope="session")
def binary(pytestconfig: pytest.Config) -> Path:
    path: Path = pytestconfig.getoption("skep")
    return path.resolve()


@pytest.fixture
def start(binary: Path, tmp_path: Path) -> Iterator[Callable[[dict[str, str]], Server]]:
    """Starts a server with some settings."""
    with ExitStack() as stack:
        yield lambda settings: stack.enter_context(skep_server(binary, tmp_path, settings))


@pytest.fixture
def server(start: Callable[[dict[str, str]], Server]) -> Server:
    return start({})
