import pytest
import torch

from benchmarks.estimate import BANDWIDTH, FLOPS, FORWARD, STEP_OVERHEAD, Costs
from benchmarks.gpu import supervisor
from benchmarks.gpu.__main__ import main
from benchmarks.gpu.memory import GIB, Recipe
from benchmarks.gpu.plan import RECIPES, ROWS
from benchmarks.models import QWEN3_4B, SHAPES
from swim.core.runs import read_json
from swim.lm.memory import Footprint

TROUBLED_WORKER = """
import json, os, sys, time
for name in sys.argv[3:]:
    if name == "gradients/float32":
        os.kill(os.getpid(), 9)
    if name == "gradients/nf4":
        time.sleep(600)
    path = f"{sys.argv[2]}/{name.replace('/', '-')}"
    with open(path, "w") as file:
        json.dump({"name": name, "status": "passed"}, file)
    os.rename(path, path + ".json")
"""


def test_every_row_that_a_cpu_can_run_passes(tmp_path):
    status = main(["--device=cpu", f"--json={tmp_path / 'rows.json'}"])
    rows = read_json(tmp_path / "rows.json")
    assert [row for row in rows if row["status"] == "failed"] == []
    passed = {row["name"] for row in rows if row["status"] == "passed"}
    assert passed >= {row.name for row in ROWS if not row.gpu_only and "vllm" not in row.needs} | {"time/speed-up"}
    assert all(row["reason"] for row in rows if row["name"] not in passed)
    assert status == 0


@pytest.mark.parametrize(("minutes", "last"), [(1, ["failed", "passed"]), (0.03, ["not run", "not run"])])
def test_a_crash_or_a_hang_costs_one_row_and_the_deadline_holds(tmp_path, monkeypatch, minutes, last):
    monkeypatch.setattr(supervisor, "WORKER", ("-S", "-c", TROUBLED_WORKER))
    monkeypatch.setattr(supervisor, "ROW_SECONDS", 3)
    only = [f"--only={name}" for name in ("attention", "gradients", "resume")]
    assert main(["--device=cpu", f"--json={tmp_path / 'rows.json'}", f"--minutes={minutes}", *only]) == 1
    statuses = [row["status"] for row in read_json(tmp_path / "rows.json")]
    assert statuses == ["passed", "failed", "passed", *last, "not run"]


@pytest.mark.parametrize("name", RECIPES)
def test_each_papers_recipe_is_estimated_to_leave_room_in_80_gib(name):
    recipe = Recipe.read(supervisor.ROOT / "recipes" / f"{name}.yaml")
    assert recipe.estimate(SHAPES[recipe.backbone.name].config(), recipe.budget, 4096, "cuda") < 40 * GIB


def test_a_forward_pass_costs_two_operations_a_weight_and_a_step_reads_them_all():
    costs = Costs(Footprint(QWEN3_4B.config(), torch.bfloat16))
    assert costs.passes(1, 0, 1, FORWARD) == pytest.approx(2 * 4.02e9 / FLOPS, rel=0.02)
    assert costs.sampling([((1,), [10, 3])]) == pytest.approx(10 * (8.04e9 / BANDWIDTH + STEP_OVERHEAD), rel=0.02)
