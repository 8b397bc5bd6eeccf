"""The tutor's recipes through the command line, with tiny models and real Stockfish."""

import json
from dataclasses import replace
from math import isnan, tanh
from types import SimpleNamespace

import chess
import chess.engine
import pandas as pd
import pytest
import torch
from sklearn.metrics import f1_score

import swim as package
from swim.core.hashing import example_hash
from swim.core.runs import Manifest, Run, read_json, read_jsonl
from swim.domains.chess.taught import positions_file
from swim.domains.chess.tutor.claims import FAULTS
from swim.domains.chess.tutor.data import STYLES
from swim.lm.choices import pick_and_read
from swim.lm.logprobs import token_logprobs
from swim.lm.writer import Writer
from swim.runs.plan import make_plan
from swim.runs.recipe import Recipe
from swim.students.pseudonyms import pseudonym
from tests.chat_server import chat_server
from tests.lm.oracle import adapted, stock_copy
from tests.running import QUIET, printed_run, run_swim

CPU = torch.device("cpu")


def small(folder):
    options = [*QUIET, "--config=lightning_configs/trainers/cpu.yaml", "--data.students=2", "--data.pool_size=3"]
    options += ["--data.max_train=4", "--data.max_held_out=2", "--data.max_guided_held_out=4", "--data.max_games=20"]
    options += ["--data.engine.depth=2", f"--data.engine.cache={folder / 'cache'}", "--data.prompt.hint=engine"]
    return [*options, "--data.prompt.hint_depth=2", "--data.maia2_baseline=false", "--data.batch_size=4"]


def episodes(folder):
    return [*small(folder), '--data.positions={"train": 4, "val": 3, "test": 5}']


def train_stages(folder, recipes, simulator_model, tutor_model, *tutor_options):
    def fit(name, *args):
        return printed_run(run_swim(folder, "fit", f"--config={recipes}/{name}.yaml", "--trainer.max_steps=3", *args))

    simulator = fit("pooled", *small(folder), f"--model.backbone.name={simulator_model}")
    probes = fit("probes", *episodes(folder), f"--stages.simulator={simulator}")
    tutor = [*episodes(folder), "--model.max_new_tokens=8", *tutor_options]
    sft = fit("tutor_sft", *tutor, f"--model.backbone.name={tutor_model}")
    args = [f"--config={recipes}/tutor_grpo.yaml", *tutor, "--trainer.max_steps=1", "--model.group_size=2"]
    args += [f"--stages.simulator={simulator}", f"--stages.probes={probes}", f"--stages.sft={sft}"]
    return SimpleNamespace(folder=folder, simulator=simulator, probes=probes, sft=sft, args=args)


@pytest.fixture(scope="module", autouse=True)
def full_precision():
    """In bfloat16, a random model's likeliest move depends on what it is batched with."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("swim.lm.stored.fastest_dtype", lambda _: torch.float32)
        yield


@pytest.fixture(scope="module")
def chain(tmp_path_factory, stockfish, tiny_model, tiny_llama):
    folder = tmp_path_factory.mktemp("tutor")
    chain = train_stages(folder, "recipes/chess", tiny_llama, tiny_model("idefics3"))
    chain.prompted = {"class_path": "swim.PromptedPlayer", "init_args": {"backbone": {"name": str(tiny_llama)}}}
    chain.args.append(f"--model.evaluator.other_students={json.dumps({'prompted': chain.prompted})}")
    chain.grpo = printed_run(run_swim(folder, "fit", *chain.args))
    chain.data = Recipe("fit", chain.args).instantiate("data")
    chain.gates = package.Gates(str(chain.simulator), str(chain.probes))
    return chain


def test_every_stage_is_planned_on_its_own_kind_of_data_and_shares_one_simulator(stockfish, tmp_path):
    plan = make_plan("fit", ["--config=recipes/chess/tutor_grpo.yaml", *episodes(tmp_path)])
    kinds = {name: type(stage.data).__name__ for name, stage in plan.stages.items()}
    assert kinds == {"simulator": "LichessDataModule", "sft": "ChessTutorDataModule", "probes": "ProbeDataModule"}
    assert plan.stages["probes"].recipe.config.stages["simulator"] == str(plan.stages["simulator"].run.path)
    for stage, options in (("simulator", small(tmp_path)[:-1]), ("probes", episodes(tmp_path))):
        options = [option for option in options if "batch_size" not in option]
        alone = make_plan("fit", [f"--config=recipes/chess/{stage.replace('simulator', 'pooled')}.yaml", *options])
        assert alone.identity == plan.stages[stage].identity


def test_episodes_are_real_mistakes_split_by_position_and_new_to_the_simulator(chain, stockfish):
    data = chain.data
    splits = [{e.task for e in data.episodes(split)} for split in ("train", "val", "test")]
    taught = {record.problem.rsplit(" ", 2)[0] for record in data.players.records("train")}
    assert list(map(len, splits)) == [4, 3, 5]
    assert len(taught.union(*splits)) == len(taught) + 12
    assert [e.mode for e in data.episodes("train")] == list(STYLES) * 4
    with chess.engine.SimpleEngine.popen_uci(stockfish) as engine:
        engine.configure({"Hash": 1})
        for episode in data.episodes("test"):
            board, limit = episode.board, chess.engine.Limit(depth=2)
            found = {m.uci(): engine.analyse(board, limit, root_moves=[m], game=object()) for m in board.legal_moves}
            scores = {move: info["score"].relative.score(mate_score=10_000) for move, info in found.items()}
            assert episode.dump()["centipawns"] == scores
            assert scores[episode.target] == max(scores.values()) >= scores[episode.answer] + 100


def test_written_messages_that_the_board_contradicts_are_left_out(chain, tmp_path):
    with chat_server(lambda request: "Play a1h5." if "Weigh" in str(request) else "Look again.") as server:
        api = {"base_url": server.url, "model": "m", "cache": str(tmp_path)}
        writer = {"class_path": "swim.WrittenGuidance", "init_args": {"model": {"api": api}}}
        corpus = Recipe("fit", [*chain.args, f"--data.guidance={json.dumps(writer)}"]).instantiate("data").corpus
    assert {example.mode for example in corpus.examples} == set(STYLES) - {"comparative"}
    assert "the board contradicts it (illegal_move)" in {row.reason for row in corpus.left_out}


def test_the_drawn_move_changes_the_tutors_logprobs(chain, tiny_model):
    lm, episode = adapted(tiny_model("idefics3")), chain.data.episodes("test")[0]
    sequence = Writer(lm, chain.data.prompter, chain.data.rubric, None, 8).sequence(episode)
    picture = chain.data.prompter.picture(episode)
    other = lm.chat.prompt(chain.data.prompter.messages(episode, None), replace(picture, played=episode.target))
    assert [token for token in other if token >= 0] == [token for token in sequence.prompt if token >= 0]
    first, second = token_logprobs(lm, [sequence, replace(sequence, prompt=other)], 999).chunk(2)
    assert picture.draw().size == (256, 256)
    assert (first - second).abs().max() > 1e-4


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
@pytest.mark.parametrize("budget", [30, 5000])
def test_one_pass_gives_the_move_and_the_state_of_the_tutors_turn(tiny_model, tmp_path, architecture, budget):
    lm = adapted(tiny_model(architecture))
    opening = [{"role": "user", "content": "Your move. " * 40}, {"role": "assistant", "content": "e2e4"}]
    chats = [[*opening, {"role": "user", "content": "Think harder. " * 40 + end}] for end in ("Go.", "Now go on.")]
    moves, states = pick_and_read(lm, chats, [("d2d4", "g1f3")] * 2, budget)
    stock = stock_copy(lm, tmp_path)
    for chat, state in zip(chats, states, strict=True):
        prompt = lm.chat.prompt(chat)
        start = next(i for i in range(len(prompt)) if lm.chat.tokenizer.decode(prompt[i:]).startswith("Think"))
        hidden = stock(torch.tensor([prompt]), output_hidden_states=True).hidden_states[-1]
        torch.testing.assert_close(state, hidden[0, start:].mean(0), atol=1e-4, rtol=0)
    assert set(moves) <= {"d2d4", "g1f3"}


def test_the_probes_style_f1_is_scikit_learns(chain):
    rows = read_jsonl(chain.probes / "predictions.jsonl")
    guessed = [max(STYLES, key=row["predicted"].get) for row in rows]
    expected = f1_score([row["labels"][0] for row in rows], guessed, average="macro")
    assert read_json(chain.probes / "metrics.json")["test/class_f1"] == pytest.approx(expected)
    assert len({label for row in rows for label in row["labels"][1:]} & set(FAULTS)) >= 5


def test_a_judge_can_label_the_false_claims(chain, tmp_path):
    replies = {"?": "wrong_piece, illegal_move", '"': "I am not sure."}

    def judge(request):
        message = request["messages"][0]["content"].partition("tutor's message: ")[2].partition("\n")[0]
        return next((reply for mark, reply in replies.items() if mark in message), "None.")

    with chat_server(judge) as server:
        api = {"api": {"base_url": server.url, "model": "m", "cache": str(tmp_path)}}
        args = [f"--config={chain.probes / 'config.yaml'}", f"--data.judge={json.dumps(api)}"]
        examples = Recipe("fit", args).instantiate("data").corpus.examples
    assert {tuple(e.scores) for e in examples} == {("socratic", "wrong_piece", "illegal_move"), ("strategic",)}


def test_the_run_reports_the_reward_the_gain_and_every_control(chain):
    metrics, rows = read_json(chain.grpo / "metrics.json"), read_jsonl(chain.grpo / "predictions.jsonl")
    for name in ("reward", "gain", "gain_no_guidance", "gain/prompted", "false_claims", "style_match", "leakage"):
        assert {f"test/{name}", f"start/{name}"} <= metrics.keys()
    assert metrics["test/reward_over_start"] == pytest.approx(metrics["test/reward"] - metrics["start/reward"])
    simulator, by_id = package.StudentSimulator.load(chain.simulator), {e.id: e for e in chain.data.episodes("test")}
    for row in rows:
        episode, reply = by_id[row["id"]], row["students"][""]
        assert [reply["move"]] == [simulator.draw([episode.advised(row["text"], student="")], [0], 0)[0].text]
        scores = episode.dump()["centipawns"]
        assert reply["gain"] == max(-1500, min(1500, scores[reply["move"]] - scores[row["played"]]))


def test_the_gates_are_the_same_for_every_kind_of_student(chain, tmp_path):
    episode = next(e for e in chain.data.episodes("train") if e.mode == "socratic")
    texts = [episode.text, f"Is {episode.target} better?", "Is your pawn on a1 well placed?", "Say something illegal."]
    outputs = [package.Output(episode, text) for text in texts]
    someone = chain.data.players.roster.students[0]
    with chat_server(lambda request: "a1a1" if "illegal" in str(request) else episode.target) as server:
        api = package.PromptedPlayer(api=package.ChatAPI(server.url, "m", cache=str(tmp_path)))
        students = [None, *(package.SimulatedPlayer(str(chain.simulator), s) for s in (None, someone)), api]
        rewards = [package.TutorReward(student, chain.gates) for student in students]
        published = package.TutorReward(api, chain.gates, "published")
        for reward in [*rewards, published]:
            reward.setup(chain.data, CPU)
        *_, (true, leaking, false, illegal) = [reward.score(outputs) for reward in rewards]
        as_published = published.score(outputs)
    assert len({reward.statistics()["tutor/gate"] for reward in rewards}) == 1
    assert students[1].listener is chain.gates.reader.listener
    assert true > leaking == false == -0.25
    assert isnan(illegal)
    gates = [reading.gate for reading in chain.gates.read([episode.advised(text) for text in texts])]
    outcomes = [*[tanh(episode.gain(episode.target) / 500)] * 3, -1]
    assert as_published == pytest.approx([outcome * gate for outcome, gate in zip(outcomes, gates, strict=True)])
    assert episode.profile in str(server.requests[0])


def test_a_students_name_is_not_among_the_settings_that_a_logger_gets(chain):
    ana, ben = (
        make_plan("fit", [*chain.args, f"--model.evaluator.student.student={n}"]).identity for n in ("Ana", "Ben")
    )
    assert ana != ben
    assert "Ana" not in str(ana.settings)


def test_probes_of_another_simulator_are_refused(swim, chain):
    args = [f"--config={chain.simulator / 'config.yaml'}", "--model.lr=0.5", "--run_dir=other"]
    with pytest.raises(package.UserError, match="trained on another simulator"):
        swim("fit", *chain.args, f"--stages.simulator={printed_run(swim('fit', *args))}")


def test_a_simulator_that_trained_on_test_positions_is_refused_in_every_role(swim, chain):
    args = [f"--config={chain.simulator / 'config.yaml'}", "--data.max_train=200", "--data.guided_share=0"]
    learned = printed_run(swim("fit", *args, "--trainer.max_steps=1", "--run_dir=learned"))
    player = package.SimulatedPlayer(str(learned))
    roles = [
        package.TutorReward(player),
        package.TutorEvaluator(other_students={"other": player}),
        package.Gates(str(learned), str(chain.probes)),
    ]
    for role in roles:
        with pytest.raises(package.UserError, match="test positions"):
            role.setup(chain.data, CPU)
    with pytest.raises(package.UserError, match="test positions"):
        swim("fit", "--config=recipes/chess/probes.yaml", *episodes(chain.folder), f"--stages.simulator={learned}")

    manifest, positions = Manifest.read(learned / "model"), positions_file(learned / "model")
    replace(manifest, training_hashes=[]).write(learned / "model")  # as if others had played those positions
    with pytest.raises(package.UserError, match="test positions"):
        player.setup(chain.data, CPU)
    moves = (replace(move, student=pseudonym(move.student, keyed=False)) for move in chain.data.players.found.records)
    replace(manifest, training_hashes=list(map(example_hash, moves)), format_version=1).write(learned / "model")
    positions.unlink()
    with pytest.raises(package.UserError, match="test positions"):
        player.setup(chain.data, CPU)


def test_the_report_shows_boards_and_writes_a_blind_sheet(swim, chain, tmp_path):
    control = printed_run(swim("fit", *chain.args, "--config=recipes/chess/controls/gates_only.yaml"))
    swim("report", f"RL={chain.grpo}", f"Gates={control}", "--rating-sheet=sheet.xlsx")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<article>") == page.count('class="arrow"') // 4 == 15
    assert "RL before RL" in page
    sheet, key = (pd.read_excel(tmp_path / name) for name in ("sheet.xlsx", "sheet-key.xlsx"))
    assert len(sheet) == 15
    assert not {"tutor", "id"} & set(sheet.columns)
    assert dict(key["tutor"].value_counts()) == {"RL before RL": 5, "RL": 5, "Gates": 5}


def test_the_prompted_control_keeps_the_gates(chain, tiny_model):
    args = [*chain.args, "--config=recipes/chess/controls/prompted_student.yaml"]
    (reward,) = Recipe("fit", args).settings()["model"]["init_args"]["rewards"]
    student, gates = (reward["init_args"][part] for part in ("student", "gates"))
    assert (student["class_path"], gates["init_args"]["probes"]) == ("swim.PromptedPlayer", str(chain.probes))
    student["init_args"]["backbone"] = {"name": str(tiny_model("llama", max_position_embeddings=4096))}
    args += [f"--model.rewards={json.dumps([reward])}", "--model.evaluator.other_students={}"]
    rows = Run(printed_run(run_swim(chain.folder, "fit", *args))).read_predictions()
    assert len({row["reward"] for row in rows}) > 1


def test_advise(swim, chain, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    args = ["advise", chain.grpo, "--fen", "4k3/8/8/8/8/8/8/4K2R w K - 0 1"]
    assert swim(*args, "--move", "Rh2", "-n", 2) == swim(*args, "--move", "h1h2", "-n", 2) != swim(*args, "--move=Kd1")
    with pytest.raises(package.UserError, match="is not legal"):
        swim(*args, "--move", "a1a2")
    with pytest.raises(package.UserError, match="Name a run that holds a chess tutor"):
        swim("advise", chain.simulator, *args[2:], "--move=Kd1")
    with pytest.raises(package.UserError, match="swim advise"):
        swim("simulate", chain.grpo, "--cohort", "--out=x.csv")


def test_a_text_only_tutor(swim, chain, tiny_llama):
    args = [f"--config={chain.sft / 'config.yaml'}", "--run_dir=text", f"--model.backbone.name={tiny_llama}"]
    with pytest.raises(package.UserError, match="cannot see pictures"):
        swim("fit", *args)
    sft = printed_run(swim("fit", *args, text_only := "--data.tutor_prompt.image_size=null"))
    assert "test/reward" in swim("fit", *chain.args, f"--stages.sft={sft}", text_only)


def test_the_published_settings(swim, stockfish, tiny_model, tmp_path):
    long = tiny_model("qwen3", max_position_embeddings=8192)
    chain = train_stages(tmp_path, "recipes/chess/paper", long, tiny_model("qwen3_vl"))
    rows = read_jsonl(printed_run(swim("fit", *chain.args)) / "predictions.jsonl")
    assert [row["style"] for row in rows] == ["socratic"] * 5
