"""Train a run's earlier stages, once, however many processes were given the command."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from threading import Thread
from time import monotonic, sleep

from filelock import FileLock

from swim.core.errors import UserError
from swim.runs.launch import is_first_process, say, without_launcher
from swim.runs.parsing import as_layer
from swim.runs.plan import Plan

STAGE_VARIABLE = "SWIM_STAGE"
PATIENCE_SECONDS = 600
STOPS = (signal.SIGTERM, signal.SIGINT)


def train_stages(plan: Plan, check: Callable[[], None]) -> None:
    """The first process trains them on its own machine. It holds a lock, by which the others know that it lives."""
    if not (pending := [stage.run for stage in plan.stages.values() if not stage.run.finished]):
        _train(plan, check)
        return
    lock = FileLock(pending[-1].path / ".stages.lock")
    if is_first_process():
        with lock:
            _train(plan, check)
        return
    deadline = monotonic() + PATIENCE_SECONDS
    while True:
        before = monotonic()
        with lock:
            deadline += monotonic() - before
        if all(run.finished for run in pending):
            return
        if monotonic() > deadline:
            raise UserError(
                f"No process is training {next(run.path for run in pending if not run.finished)}. See the first "
                "node's output, and check that all nodes work in one shared folder."
            )
        sleep(1)


def _train(plan: Plan, check: Callable[[], None]) -> None:
    """Each in a process of its own, since Lightning's DDP launcher runs the command line again."""
    for name, stage in plan.stages.items():
        if stage.run.finished:
            say(f"Stage {name}: using {stage.run.path}")
        else:
            _train(stage, check)
            say(f"Stage {name}: training {stage.run.path}")
            if (status := _run(name, stage)) - 128 in STOPS or -status in STOPS:
                sys.exit(128 + abs(status) % 128)
            if status:
                cause = " If memory ran out, lower --model.token_budget." if status == -signal.SIGKILL else ""
                raise UserError(f"Stage {name} stopped with status {status}. The same command resumes it.{cause}")
        check()


def _run(name: str, stage: Plan) -> int:
    """SIGTERM and Ctrl-C are passed on, and this process waits while the stage saves its state."""
    command = [sys.executable, "-m", "swim.cli", "fit", "--config", as_layer(stage.resolved())]
    environment, received = without_launcher() | {STAGE_VARIABLE: name}, list[int]()
    # In a group of its own, the stage gets Ctrl-C once: from here, and not from the terminal too.
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, start_new_session=True) as process:

        def pass_on(number: int, _: object) -> None:
            received.append(number)
            process.send_signal(number)

        previous = {number: signal.signal(number, pass_on) for number in STOPS}
        try:
            status = process.wait()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    return 128 + received[0] if received else status


def is_stage() -> bool:
    return STAGE_VARIABLE in os.environ


def end_with_caller() -> None:
    """A stage's input closes when its caller is killed. Left running, it would bar the same command from its run."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    if is_stage():
        Thread(target=watch, daemon=True).start()
