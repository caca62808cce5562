import json
import shutil

import pytest
from models.tiny import save_random
from safetensors.torch import load_file, save_file

from surefoot.core import CallContext, Cancelled, SurefootError
from surefoot.models import load_model, placement


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    save_random(folder := tmp_path_factory.mktemp("model"), "llama")
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "model")


def edit_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def refusal(name, **options):
    with pytest.raises(SurefootError) as caught:
        load_model(str(name), **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"model_type": "gemma2"}, "gemma2"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, "yarn"),
        ({"rope_parameters": {"partial_rotary_factor": 0.5}}, "partial_rotary_factor"),
        ({"use_sliding_window": True}, "use_sliding_window"),
        ({"layer_types": ["sliding_attention"]}, "layer_types"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
    ],
)
def test_a_feature_that_is_not_implemented_is_refused_by_name(folder, changes, named):
    edit_config(folder, **changes)
    assert named in refusal(folder)
    assert f"hf:{folder}" in refusal(folder)


@pytest.mark.parametrize("prefix", ["", "hf:"])
class TestDamagedModels:
    def test_truncated_weights(self, folder, prefix):
        weights = folder / "model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-1000])
        assert "damaged or incomplete" in refusal(f"{prefix}{folder}")

    def test_a_missing_tensor_is_never_made_up(self, folder, prefix):
        tensors = load_file(folder / "model.safetensors")
        del tensors["model.layers.1.mlp.up_proj.weight"]
        save_file(tensors, folder / "model.safetensors")
        assert "layers.1.mlp.up_proj" in refusal(f"{prefix}{folder}")

    def test_weights_of_another_shape(self, folder, prefix):
        edit_config(folder, intermediate_size=128)
        assert "do not match" in refusal(f"{prefix}{folder}")

    @pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
    def test_a_missing_file(self, folder, prefix, file):
        (folder / file).unlink()
        assert f"no {file}" in refusal(f"{prefix}{folder}")

    @pytest.mark.parametrize("file", ["config.json", "tokenizer.json"])
    @pytest.mark.parametrize("text", ['{"cut', "[]", "{}"])
    def test_a_broken_file(self, folder, prefix, file, text):
        (folder / file).write_text(text)
        assert str(folder) in refusal(f"{prefix}{folder}")


@pytest.mark.parametrize(
    ("options", "named"),
    [({"device": "tpu"}, "tpu"), ({"precision": "int3"}, "int3"), ({"context_window": 0}, "window")],
)
def test_a_bad_setting_is_named(folder, options, named):
    assert named in refusal(folder, **options)


def test_a_small_model_that_does_not_fit_is_not_told_to_be_a_larger_one(folder, monkeypatch):
    monkeypatch.setattr(placement, "free_memory", lambda device: 10**8)
    assert "0.1 GB is free" in refusal(folder)
    assert "360M" not in refusal(folder)


def test_loading_reports_progress_and_can_be_cancelled(folder):
    seen = []
    load_model(str(folder), context=(context := CallContext(seen.append)))
    assert [(progress.done, progress.total) for progress in seen] == [(done, 15) for done in range(1, 16)]
    context.cancel.set()
    with pytest.raises(Cancelled):
        load_model(str(folder), context=context)
