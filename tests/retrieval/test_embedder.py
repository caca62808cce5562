import json
import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from surefoot.retrieval import Embedder
from surefoot.retrieval.bert import is_plain_bert

TEXTS = [
    "",
    "  Café au LAIT ",
    "学习率",
    "What is [SEP] for?",
    *["Momentum smooths the path. " * 80] * 9,
    "end",
]


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
def test_vectors_are_those_of_sentence_transformers(tmp_path, pooling):
    folder = shutil.copytree(Embedder().fetch(), tmp_path / "embedder")
    modes = {f"pooling_mode_{mode}": mode == pooling for mode in ("mean_tokens", "cls_token")}
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"word_embedding_dimension": 384} | modes))
    assert is_plain_bert(folder) == (pooling == "mean_tokens")
    expected = SentenceTransformer(str(folder)).encode(TEXTS, normalize_embeddings=True)
    embedder = Embedder(str(folder))
    np.testing.assert_allclose(embedder.embed_chunks(TEXTS), expected, atol=1e-5)
    assert embedder.embed_queries([]).shape == (0, 384)


def test_an_embedder_with_another_dense_stage_is_another_embedder(tmp_path):
    (tmp_path / "2_Dense").mkdir()
    (tmp_path / "modules.json").write_text(json.dumps([{"path": "2_Dense", "type": "models.Dense"}]))
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    fingerprints = set()
    for weights in ("first", "retrained"):
        (tmp_path / "2_Dense/model.safetensors").write_text(weights)
        fingerprints.add(Embedder(str(tmp_path)).fingerprint)
    assert len(fingerprints) == 2
