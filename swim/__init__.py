"""Train language models to behave like real students."""

import os
from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Read once, as PyTorch and NumPy load. An idle thread spins for milliseconds by default, and beside other work that
# keeps the thread that it waits for off the core.
for _variable, _brief in {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "12"}.items():
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault(_variable, _brief)

# Imported on first use, so that `swim --help` does not wait for torch.
_HOMES = {
    "ArTS": "domains.essays.scorers.arts",
    "AsapDataModule": "domains.essays.asap.data",
    "Attempts": "students.records",
    "AutoSampler": "lm.samplers.auto",
    "Backbone": "lm.backbone",
    "BaselinePrompter": "domains.essays.baselines",
    "BuiltinSampler": "lm.samplers.builtin",
    "ChatAPI": "lm.api",
    "ChatModel": "students.chat_model",
    "Checker": "text.checker",
    "ChessTutor": "domains.chess.tutor.trained",
    "ChessTutorDataModule": "domains.chess.tutor.data",
    "Corpus": "core.records",
    "EncoderScorer": "domains.essays.scorers.encoder",
    "EssayDataModule": "domains.essays.data",
    "EssayPrompter": "domains.essays.prompts",
    "EvaluationOnlyVerifier": "modules.verifier",
    "Evaluator": "core.protocols",
    "Example": "core.records",
    "Fidelity": "students.metrics",
    "GRPO": "modules.grpo",
    "Gates": "domains.chess.tutor.gates",
    "L2DataModule": "domains.l2.data",
    "LanguageTool": "text.languagetool",
    "LengthScorer": "eval.scoring.length",
    "LichessDataModule": "domains.chess.data",
    "LinearScorer": "domains.essays.scorers.linear",
    "MathDataModule": "domains.math.data",
    "MessagesDataModule": "students.messages",
    "Mode": "students.records",
    "OfflineChecker": "text.offline",
    "Output": "core.records",
    "PAR": "domains.essays.alignment",
    "Picture": "core.protocols",
    "Player": "domains.chess.tutor.players",
    "PracticeDataModule": "domains.essays.spreadsheet.data",
    "ProbeDataModule": "domains.chess.tutor.probe_data",
    "Probes": "modules.probes",
    "ProfileAlignment": "domains.essays.alignment",
    "Prompted": "modules.prompted",
    "PromptedPlayer": "domains.chess.tutor.players",
    "Realism": "domains.essays.realism_reward",
    "Record": "students.records",
    "Responsiveness": "students.metrics",
    "Reward": "core.protocols",
    "Rubric": "core.rubric",
    "SFT": "modules.sft",
    "SampledTokens": "modules.grpo_loss",
    "Sampler": "lm.samplers.base",
    "Scale": "core.rubric",
    "Scorer": "eval.scoring.base",
    "SimulatedPlayer": "domains.chess.tutor.players",
    "Simulator": "domains.essays.simulator",
    "StudentDataModule": "students.data",
    "StudentEvaluator": "students.evaluator",
    "StudentPrompter": "students.prompts",
    "StudentSimulator": "students.simulator",
    "StudentTableDataModule": "students.table",
    "Students": "modules.students",
    "TableDataModule": "domains.essays.spreadsheet.data",
    "Task": "core.rubric",
    "TutorEvaluator": "domains.chess.tutor.evaluator",
    "TutorReward": "domains.chess.tutor.reward",
    "UserError": "core.errors",
    "VLLMSampler": "lm.samplers.vllm",
    "VLLMServerSampler": "lm.samplers.server",
    "Verifier": "modules.verifier",
    "WrittenGuidance": "students.written",
    "load_scorer": "domains.essays.scorers.loading",
    "score_table": "domains.essays.spreadsheet.scoring",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'swim' has no attribute {name!r}")
    return getattr(import_module(f"swim.{_HOMES[name]}"), name)
