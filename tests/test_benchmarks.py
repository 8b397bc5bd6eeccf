import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import pgn, roster_peer, vs_trl
from benchmarks.arithmetic import sft_flops
from benchmarks.export_essays import runs_of_words
from benchmarks.models import QWEN3_4B, Shape, write_random_model
from swim.core.runs import read_json
from swim.domains.chess.data import SAMPLE
from swim.lm.logprobs import backpropagate
from swim.lm.sequences import TokenSequence
from tests.asap_sample import write_asap_sample
from tests.lm.oracle import adapted, plain_logprobs, stock_copy
from tests.tiny_models import practice_texts


def test_both_sides_do_the_same_work(tmp_path, tiny_t5):
    """On a small model of the kind that the GPU comparison uses. Nothing is asserted about time."""
    shape = QWEN3_4B.text | {
        "vocab_size": 900,
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "head_dim": 8,
    }
    write_random_model(tmp_path / "model", practice_texts(), Shape("qwen3", shape), "cpu")
    arguments = [f"--data={write_asap_sample(tmp_path / 'asap')}", f"--json={tmp_path / 'rows.json'}", "--rounds=1"]
    arguments += [f"--model={tmp_path / 'model'}", f"--verifier={tiny_t5}", "--new-tokens=6"]
    vs_trl.main([*arguments, "--only=grpo-long", "--only=sft-mix", "--only=generate", "--only=score"])
    tokens = {row["name"]: row["rounds"][0]["peer"]["tokens"] for row in read_json(tmp_path / "rows.json")}
    assert (tokens["grpo-long"], tokens["generate"], tokens["score"]) == (16 * 6, 48 * 6, 48)


def test_the_flop_count_is_near_what_torch_counts(tiny_llama):
    lm, sequences = adapted(tiny_llama), [TokenSequence((5, 6, 7), tuple(range(10 + i, 20))) for i in range(3)]
    in_place = {torch.ops.aten.addmm_: lambda _, left, right, **__: 2 * left.numel() * right[1]}
    with FlopCounterMode(display=False, custom_mapping=in_place) as counter:
        backpropagate(lm, sequences, lambda logprobs, _: logprobs.sum(), 100)
    assert 0.9 < sft_flops(lm, sequences) / counter.get_total_flops() < 1.1


def test_the_pgn_benchmark_reads_every_game_that_it_wrote(tmp_path):
    pgn.write_dump(SAMPLE, tmp_path / "dump.pgn", 400)
    assert pgn.pick(tmp_path / "dump.pgn")["read"] == 400


def test_the_rosters_peer_picks_the_likeliest_choice(tiny_llama, tmp_path):
    lm, prompts = adapted(tiny_llama), [(5, 6, token) for token in range(20, 40)]
    choices = ("e2e4", "g1f3", "a7a8q")
    replies = [list(lm.chat.completion(choice)) for choice in choices]
    stock = stock_copy(lm, tmp_path)
    totals = [[plain_logprobs(stock, [TokenSequence(p, tuple(r))]).sum() for r in replies] for p in prompts]
    assert [roster_peer.pick(stock, list(p), replies) for p in prompts] == [t.index(max(t)) for t in totals]


def test_an_essay_with_twenty_real_words_in_a_row_is_not_exported():
    words = [f"word{i}" for i in range(30)]
    protected = runs_of_words(" ".join(words))
    assert not protected.isdisjoint(runs_of_words("So: " + ", ".join(words[5:25]).upper()))
    assert protected.isdisjoint(runs_of_words(" ".join(words[5:24])))
