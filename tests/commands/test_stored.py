import tarfile
from pathlib import Path

import pytest

from swim.core.runs import FORMAT_VERSION
from tests.stored.write import ROOT_MARK, in_own_hub

TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_runs_of_every_format_version_open_whole(tmp_path, monkeypatch, version):
    with tarfile.open(TESTS / "stored" / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for config in tmp_path.glob("*/config.yaml"):
        config.write_text(config.read_text().replace(ROOT_MARK, str(tmp_path)))
    monkeypatch.setenv("PYTHONPATH", str(TESTS.parent))
    if version == 1:  # its pseudonyms were made without a secret
        monkeypatch.delenv("SWIM_PSEUDONYM_SECRET")
    in_own_hub(tmp_path, "-m", "tests.stored.reopen")
    assert (tmp_path / "report.html").exists()
