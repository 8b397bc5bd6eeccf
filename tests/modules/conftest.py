import pytest

from tests.modules.training import write_adapter


@pytest.fixture(scope="session")
def adapter(tiny_llama, tmp_path_factory):
    return write_adapter(tiny_llama, tmp_path_factory.mktemp("adapter"))
