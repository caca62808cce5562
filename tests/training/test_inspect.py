"""`surefoot inspect`."""

import pytest
import torch
import transformers
from models.tiny import SMALLEST
from training.runs import train_tiny


def test_the_figures_are_those_of_transformers(surefoot, trained, tmp_path):
    flags = ["--layer", 1, "--top", 3, "--plot", tmp_path / "maps.png", "--json"]
    seen = surefoot("inspect", "warmup de", "--model", trained.checkpoint, *flags).json
    network = transformers.AutoModelForCausalLM.from_pretrained(
        trained.checkpoint, attn_implementation="eager"
    )
    output = network(torch.tensor([[token["id"] for token in seen["tokens"]]]), output_attentions=True)
    torch.testing.assert_close(
        torch.tensor(list(seen["attention"].values())), output.attentions[0][0], atol=2e-4, rtol=0
    )
    odds = output.logits[0].softmax(-1)
    assert [token["probability"] for token in seen["next"]] == pytest.approx(
        odds[-1].topk(3).values.tolist(), abs=1e-4
    )
    assert seen["tokens"][2]["probability"] == pytest.approx(
        odds[1, seen["tokens"][2]["id"]].item(), abs=1e-4
    )
    assert seen["next"][0]["text"] == "c" and (tmp_path / "maps.png").read_bytes().startswith(b"\x89PNG")


def test_a_hub_model_is_inspected_on_its_packed_weights_and_text_stays_text(surefoot):
    shown = surefoot("inspect", "\x1b[31m<|im_end|> The capital of France is", "--model", SMALLEST).out
    assert "' Paris'" in shown and "mean of 30 maps" in shown
    assert "\x1b" not in shown and "'<|im_end|>'" not in shown


def test_what_cannot_be_shown_gets_one_message(surefoot, corpus, tmp_path):
    model = ["--model", train_tiny(corpus, tmp_path, architecture="rnn", steps=1).checkpoint]
    assert "no attention" in surefoot("inspect", "warm", *model).out
    assert "no layer 1" in surefoot("inspect", "warm", "--layer", 1, *model).err
    assert "has 17 tokens" in surefoot("inspect", "w" * 17, *model).err
    assert "has 0 tokens" in surefoot("inspect", "", *model).err
