"""Take a run directory for one process, without ever overwriting another run."""

from collections.abc import Iterator
from contextlib import contextmanager

import yaml
from filelock import FileLock, Timeout

from swim.core.errors import UserError, name_some
from swim.core.runs import Run, write_text
from swim.runs.launch import is_first_process
from swim.runs.plan import Plan
from swim.runs.reopening import stored_identity, write_identity
from swim.students.pseudonyms import without_names


def refuse_overwriting(plan: Plan, run: Run) -> None:
    """A folder in which a command failed before it saved anything may be used again, so that a mistake can be fixed."""
    has_results = any(path.exists() for path in (run.model, run.metrics, run.predictions, run.checkpoint))
    identity = stored_identity(run)
    if identity is None and (has_results or run.config.exists()):
        raise UserError(f"{run.path} holds files that a run would overwrite. Choose another --run_dir.")
    wanted = (
        plan.identity.without("*.code", "*.own_class") if identity and identity.former_name else plan.identity
    )  # not recorded then
    if identity and has_results and (differences := identity.differences(wanted)):
        raise UserError(f"{run.path} holds a run that differs in {name_some(differences)}. Choose another --run_dir.")


@contextmanager
def claimed(plan: Plan, run: Run) -> Iterator[None]:
    if not is_first_process():
        yield
        return
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(run.path / ".lock").acquire(timeout=2)  # a killed process may still be ending
    except Timeout:
        raise UserError(f"Another process is writing to {run.path}. Wait, or choose another --run_dir.") from None
    with lock:
        refuse_overwriting(plan, run)
        for leftover in [*run.path.glob(".*.part"), *run.checkpoint.parent.glob(".*.part")]:
            leftover.unlink()
        if stored_identity(run) != plan.identity:
            write_identity(run, plan.identity, plan.data.family)
        settings = plan.resolved() | ({"run_dir": "."} if run == plan.run else {})  # so that the folder can be moved
        write_text(run.config, yaml.safe_dump(without_names(settings), sort_keys=False, allow_unicode=True))
        yield
