"""Recurrent layers, batch normalisation, the encoder-decoder, and what is measured inside them."""

import json
import random

import pytest
import torch
from training.runs import PLAIN, tiny_spec, train_tiny

from surefoot.core import CallContext, SurefootError
from surefoot.models import load_model
from surefoot.models.cache import KVCache
from surefoot.training import TrainSpec, plan, read_manifest, train
from surefoot.training.data import made_up
from surefoot.training.data.pairs import Pair, Preference, read_pair_files
from surefoot.training.data.sequences import Example
from surefoot.training.learner import Learner
from surefoot.training.manifest import trained_texts
from surefoot.training.material import gather
from surefoot.training.recipe import Recipe
from surefoot.training.subjects import subject_of
from surefoot.training.subjects.language import new_decoder


def network(**settings):
    torch.manual_seed(0)
    return new_decoder(Recipe.of(TrainSpec(**{"layers": 2, "width": 16, "heads": 2} | settings)), 50).eval()


@pytest.mark.parametrize("architecture", ["rnn", "lstm"])
def test_a_recurrent_model_has_the_size_of_the_transformer(architecture):
    sizes = [
        Recipe.of(TrainSpec(architecture=each)).decoder_config(512).parameter_count
        for each in ("transformer", architecture)
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


@pytest.mark.parametrize("architecture", ["rnn", "lstm", "encoder-decoder"])
def test_token_by_token_gives_the_logits_of_one_pass(architecture):
    decoder, cache, tokens = (
        network(architecture=architecture),
        KVCache(),
        torch.tensor([[3, 9, 4, 49, 7, 8, 2]]),
    )
    steps = [decoder(tokens[:, :4], cache, [-1]), *(decoder(tokens[:, [at]], cache) for at in range(4, 7))]
    torch.testing.assert_close(torch.cat(steps, 1), decoder(tokens)[:, 3:], atol=1e-5, rtol=1e-5)
    assert decoder.config.parameter_count == sum(each.numel() for each in decoder.parameters())


def test_an_encoder_decoder_sees_its_whole_source_and_neither_padding_nor_later_targets():
    decoder = network(architecture="encoder-decoder")
    alone = decoder(torch.tensor([[3, 9, 49, 7]]))[0, 2:]
    beside = decoder(torch.tensor([[3, 9, 49, 7, 30, 0], [1, 2, 3, 4, 49, 5], [3, 8, 49, 7, 0, 0]]))
    torch.testing.assert_close(beside[0, 2:4], alone, atol=1e-5, rtol=1e-5)
    assert not torch.allclose(beside[2, 2:4], alone, atol=1e-4)


def test_no_later_token_or_other_row_reaches_a_validation_loss_through_batch_statistics(corpus):
    material = gather(tiny_spec(corpus, norm="batch"), CallContext())
    subject = subject_of(material, "float32", CallContext())
    learner = Learner(material.recipe, subject, torch.device("cpu"), "float32")
    learner.step(1)
    inputs, targets = (each.copy() for each in subject.held_out[0])
    targets[4:] = -100
    other = inputs.copy()
    other[4:] = 65
    before = {name: value.clone() for name, value in learner.tensors.items()}
    rows = [Example(inputs, targets), Example(other, targets)]
    assert [learner.measure(rows[1:]), learner.measure(rows)] == pytest.approx(
        [learner.measure(rows[:1])] * 2
    )
    torch.testing.assert_close(learner.tensors, before)
    # With the batch's own statistics the later tokens do get through, so this check can fail.
    leaky = [
        subject.network.train().decoder(torch.from_numpy(row.inputs[None]).long())[0, :4] for row in rows
    ]
    assert not torch.allclose(*leaky, atol=1e-3)


def test_a_sigmoid_passes_at_most_a_quarter_of_the_gradient_in_each_layer(corpus, tmp_path):
    runs = {
        name: train_tiny(corpus, tmp_path / name, activation=name, layers=3, steps=2)
        for name in ("sigmoid", "relu")
    }
    slopes = {
        name: next(p for p in run.plots if "passes" in p.title).lines[0].y for name, run in runs.items()
    }
    assert len(slopes["sigmoid"]) == 3 and max(slopes["sigmoid"]) <= 0.25 < 0.6 < min(slopes["relu"])


def test_an_rnns_gradient_vanishes_with_distance_and_an_lstms_does_not(tmp_path):
    shape = {"task": "recall", "layers": 1, "width": 16, "context": 32, "steps": 2} | PLAIN
    rnn, lstm = (train(TrainSpec(architecture=name, **shape), tmp_path / name) for name in ("rnn", "lstm"))
    assert rnn.metrics["gradient_at_gap"] < 1e-5 and lstm.metrics["gradient_at_gap"] > 1e-2
    assert list(rnn.plots[0].lines[0].x) == [2, 4, 8, 16, 32]
    assert rnn.confirmed is None  # Nothing was learned at any gap.


def test_an_encoder_decoder_learns_a_file_of_pairs_and_serves_every_command(surefoot, tmp_path):
    words = list(dict.fromkeys("".join(random.Random(n).choices("abcdef", k=3)) for n in range(400)))
    (file := tmp_path / "pairs.tsv").write_text("".join(f"{word}\t{word[::-1].upper()}\n" for word in words))
    shape = {"architecture": "encoder-decoder", "layers": 1, "width": 32, "tokenizer": "char", "steps": 150}
    run = train(TrainSpec(data=str(file), dropout=0, learning_rate=0.02, **shape, **PLAIN), tmp_path / "run")
    assert run.metrics["exact_match"] > 0.9 and run.metrics["rouge_l"] > 0.9
    manifest = read_manifest(run.checkpoint)
    word = words[manifest.sources[0].held_out_lines[0] - 1]
    assert word not in next(trained_texts(manifest))[1]
    assert surefoot("generate", word, "--model", run.checkpoint, "--json").json["text"] == word[::-1].upper()
    seen = surefoot("inspect", word, "--model", run.checkpoint, "--json").json
    assert "".join(token["text"] for token in seen["tokens"][1:]) == word[::-1].upper()
    assert seen["attended"][:3] == list(word) and len(seen["attention"]["layer 1"][0]) == 4
    assert load_model(str(run.checkpoint)).is_encoder_decoder


def test_no_made_up_date_or_taste_is_on_both_sides():
    trained, held_out = made_up.dates(0, 3000)
    assert not {iso for _, iso in trained} & {iso for _, iso in held_out}
    named = [
        {reply.split()[-1] for _, *replies in side for reply in replies} for side in made_up.preferences(0)
    ]
    assert named[1] and not named[0] & named[1]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.tsv", '"Café" now\tsay "hi"\nb\t2\n', "utf-8"),
        ("a.txt", 'My pairs\r\nSource\tTarget\r\n\r\n"""Café"" now"\t"say ""hi"""\t\r\n b \t2', "utf-16"),
        ("a.csv", 'id;output;input\n1;"say ""hi""";"""Café"" now"\n2;2;b\n', "utf-8-sig"),
        (
            "a.jsonl",
            json.dumps({"src": '"Cafe\u0301" now', "tgt": 'say "hi"'}) + '\n{"input": "b", "output": 2}',
            "utf-8",
        ),
    ],
)
def test_pairs_read_the_same_however_they_were_saved(name, text, encoding, tmp_path):
    (tmp_path / name).write_bytes(text.encode(encoding))
    [file] = read_pair_files([str(tmp_path / name)], Pair)
    assert [entry.texts for entry in file.entries] == [('"Café" now', 'say "hi"'), ("b", "2")]


@pytest.mark.parametrize(
    ("shape", "name", "text", "cause"),
    [
        (Pair, "a.tsv", "a\tb\n\nno tab here\n", "line 3: it needs 2 columns apart by tabs"),
        (Pair, "a.tsv", "a\tb\nc\td\te\n", "line 2: it needs 2 columns"),
        (Pair, "a.tsv", "a\tb\n \td\n", "line 2: source"),
        (Pair, "a.jsonl", '{"source": "a", "target": "b"}\n{"source": "a"', "line 2: .*JSON"),
        (Pair, "a.tsv", "a\tb\na\tc\n", "too short: it has 1 different sources"),
        (Preference, "a.jsonl", '\n{"prompt": "a", "chosen": "b"}', "line 2: rejected: Field required"),
        (
            Preference,
            "a.tsv",
            "q\tyes\tno\nq\tsame\tsame\n",
            "line 2: its chosen and its rejected reply are the same",
        ),
    ],
)
def test_a_malformed_file_is_refused_by_its_line(shape, name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    kind = {"architecture": "encoder-decoder"} if shape is Pair else {"task": "dpo"}
    with pytest.raises(SurefootError, match=cause):
        plan(TrainSpec(data=str(tmp_path / name), **kind))
