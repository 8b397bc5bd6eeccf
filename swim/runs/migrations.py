"""Runs of format 1, in today's terms. Their files stay as they are."""

import json
from collections.abc import Collection
from typing import Any

from swim.core.hashing import digest
from swim.runs.identity import ROLLOUTS, Identity, under

SAMPLING = ("plan_length", "length_spread", "level_guidance", "topic_guidance")
EVALUATION_ONLY = (
    *(f"data.prompt.{name}" for name in SAMPLING),
    *("data.max_eval", "model.controls", "model.eval_*", "model.evaluator", "trainer.limit_test_*"),
)
IMPLIED: dict[str, dict[str, Any]] = {
    "outside_pool": {
        "choose": "most_records",
        "keyed_pseudonyms": False,
        "knowledge_students": 0,
        "negated_share": 0.0,
    },
    "context_attempts": {"choices": "with_answer"},
    "leak_keywords": {"learner_folders": False},
}
"""By an option that marks a kind of DataModule: its newer options, at the values that format 1 had built in."""


def implied_options(options: Collection[str], data_class: str) -> dict[str, Any]:
    implied = {name: value for mark, added in IMPLIED.items() if mark in options for name, value in added.items()}
    if "outside_pool" in options:
        implied["track_record"] = data_class.startswith("swim.")  # a class of the user's had no profile by default
    return implied


def family_of_format_1(identity: dict[str, Any]) -> str:
    marks = {"model.simulator": "", "data.untagged": "tutor", "data.outside_pool": "students"}
    return next((family for mark, family in marks.items() if mark in identity), "essays")


def _with_classes_moved(settings: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(settings).replace('"swim.domains.students.', '"swim.students.'))


def config_of_format_1(config: dict[str, Any]) -> dict[str, Any]:
    data, options = config["data"], config["data"].get("init_args", {})
    options = implied_options(options, data["class_path"]) | options
    if "split_shares" in options:  # a table of essays, whose ids were kept as they were
        options["hide_ids"] = False
    return _with_classes_moved(config | {"data": data | {"init_args": options}})


def identity_of_format_1(stored: dict[str, Any]) -> Identity:
    former_name = digest(Identity(stored).without(*EVALUATION_ONLY).settings)[:8]
    settings = _with_classes_moved(Identity(stored).without("stages").settings)
    implied = implied_options({key.removeprefix("data.") for key in stored}, stored.get("data.class_path", ""))
    settings |= {f"data.{name}": value for name, value in implied.items()}
    if "model.group_size" in stored and all(f"data.prompt.{name}" in stored for name in SAMPLING):
        rollouts = {name: stored[f"data.prompt.{name}"] for name in SAMPLING}
        rollouts["topic_guidance"] = stored.get("data.prompt.rollout_topic_guidance", rollouts["topic_guidance"])
        settings |= {f"{ROLLOUTS}.{name}": value for name, value in rollouts.items()}
    unread = (*EVALUATION_ONLY, "data.prompt.rollout_topic_guidance")
    return Identity(settings, frozenset(key for key in settings if under(key, *unread)), former_name)
