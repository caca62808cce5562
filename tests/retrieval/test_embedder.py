import json
import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from surefoot.core import SurefootError
from surefoot.retrieval import Embedder
from surefoot.retrieval.word_vectors import best_cosines, pack_words

TEXTS = [
    "",
    "  Café au LAIT ",
    "学习率",
    "What is [SEP] for?",
    *["Momentum smooths the path. " * 80] * 9,
    "end",
]


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


def test_vectors_are_those_of_sentence_transformers(embedder):
    expected = SentenceTransformer(str(embedder.fetch())).encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(embedder.embed_chunks(TEXTS), expected, atol=1e-5)
    assert embedder.embed_queries([]).shape == (0, 384)
    assert embedder.count_tokens(["the " * 900, "the"]) == [900, 1]


def test_packed_words_tell_which_sentence_holds_a_like_word(embedder):
    [chunk] = embedder.encode_chunks(["We met the physician. She sold unbreakable bicycles."])
    sentences = [pack_words(chunk.words[:4]), b"", pack_words(chunk.words[4:])]
    assert len(chunk.words) == 8
    cosines = best_cosines(embedder.encode_query("bike, doctor").words, sentences)
    assert cosines.argmax(0).tolist() == [2, 0]
    assert not cosines[1].any()


def test_faster_layers_are_handed_the_model_once():
    models = []
    embedder = Embedder(accelerate=models.append)
    embedder.embed_queries(["a"])
    embedder.embed_passages(["b"])
    assert [type(model) for model in models] == [SentenceTransformer]


def test_damaged_weights_get_one_message(embedder, tmp_path):
    folder = shutil.copytree(embedder.fetch(), tmp_path / "embedder")
    (folder / "model.safetensors").write_bytes(b"no weights")
    with pytest.raises(SurefootError, match="cannot be loaded"):
        Embedder(str(folder)).embed_queries(["a"])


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
