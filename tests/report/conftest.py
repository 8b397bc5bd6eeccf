import pytest


@pytest.fixture(scope="session")
def report_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def private_cache(report_cache, monkeypatch):
    monkeypatch.setattr("swim.eval.report.cache.user_cache", lambda _: report_cache / "report.sqlite")
