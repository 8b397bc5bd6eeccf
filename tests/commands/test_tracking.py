"""W&B's own client, against a server on loopback."""

import os

import pytest
import wandb

from swim import UserError
from swim.runs.tracking import Wandb
from tests.wandb_server import KEY, wandb_server

LINEAR = ("fit", "--config=recipes/verifier.yaml", "--model.scorer=swim.LinearScorer", "--run_dir=run")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """For a user who has never logged in."""
    wandb.teardown()
    for name in [name for name in os.environ if name.startswith(("WANDB_", "NETRC", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    with wandb_server() as server:
        for name, value in {"HOME": tmp_path, "WANDB_BASE_URL": server.url, "WANDB_ERROR_REPORTING": "false"}.items():
            monkeypatch.setenv(name, str(value))
        yield server
        wandb.teardown()


def log_in_earlier(server):
    wandb.login(key=KEY)
    wandb.teardown()
    server.received.clear()


def test_after_wandb_login_a_run_is_online(swim, server, tmp_path, capfd):
    log_in_earlier(server)
    swim(*LINEAR)
    assert any(path.endswith("file_stream") and "test/qwk" in text for path, text in server.received)
    assert not list(tmp_path.glob("run/wandb/offline-run-*"))
    assert "anonymous" not in capfd.readouterr().err


@pytest.mark.parametrize("logged_in", [False, True])
def test_a_run_that_is_logged_out_or_set_offline_sends_nothing(swim, server, tmp_path, logged_in):
    if logged_in:
        log_in_earlier(server)
    swim(*LINEAR, *["--wandb.mode=offline"] * logged_in)
    assert len(list(tmp_path.glob("run/wandb/offline-run-*/*.wandb"))) == 1
    assert not server.received


@pytest.mark.parametrize(
    ("key", "mode", "message"),
    [(None, "online", "you are not logged in"), ("9" * 40, "auto", "--relogin"), ("short", "auto", "--relogin")],
)
def test_online_without_a_valid_login_is_an_error_before_training(
    swim, server, tmp_path, monkeypatch, key, mode, message
):
    if key:
        monkeypatch.setenv("WANDB_API_KEY", key)
    with pytest.raises(UserError, match=message):
        swim(*LINEAR, f"--wandb.mode={mode}")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("variable", "option", "mode"),
    [("online", "auto", "online"), ("offline", "auto", "offline"), ("offline", "online", "online")],
)
def test_the_option_outranks_the_variable(server, monkeypatch, variable, option, mode):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    monkeypatch.setenv("WANDB_MODE", variable)
    assert Wandb(option).log_in() == mode
    assert bool(server.received) == (mode == "online")
