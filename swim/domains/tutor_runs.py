"""Recognise a tutor's run, and report on it, without importing the chess extra until there is one."""

from swim.eval.report.blocks import Section
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun


def is_tutor(metrics: dict[str, float]) -> bool:
    return any(name.endswith("/false_claims") for name in metrics)


def claims(run: StoredRun) -> bool:
    return is_tutor(run.metrics)


def sections(runs: list[StoredRun], request: Request) -> list[Section]:
    from swim.domains.chess.tutor import report

    return report.sections(runs, request)
