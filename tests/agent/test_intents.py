"""The intent classifier's weights, as they are kept between starts."""

import numpy as np
import pytest

from surefoot.agent.classifying import Classifier, Features
from surefoot.agent.notes.intents import route_examples


class Letters:
    """An embedder that counts letters, and remembers how many texts it was given."""

    def __init__(self, fingerprint="one"):
        self.fingerprint, self.embedded = fingerprint, 0

    def embed_queries(self, texts):
        self.embedded += len(texts)
        return np.array([[text.count(letter) / len(text) for letter in "aeinost?"] for text in texts])


def classifier(embedder, file):
    return Classifier(Features(embedder), file, route_examples())


@pytest.fixture
def file(tmp_path):
    classifier(Letters(), tmp_path / "intents.json").probabilities("hello")
    return tmp_path / "intents.json"


def test_a_second_start_embeds_only_the_message_and_decides_alike(file, tmp_path):
    embedder = Letters()
    kept = classifier(embedder, file).probabilities("quiz me")
    assert embedder.embedded == 1
    assert kept == classifier(Letters(), tmp_path / "other.json").probabilities("quiz me")


def test_another_embedder_or_a_damaged_file_means_a_new_fit(file):
    classifier(other := Letters("two"), file).probabilities("quiz me")
    file.write_text(file.read_text()[:100])
    classifier(again := Letters("two"), file).probabilities("quiz me")
    assert other.embedded == again.embedded > 100


def test_classifiers_that_share_features_embed_a_message_once(file):
    features = Features(embedder := Letters())
    for _ in range(2):
        Classifier(features, file, route_examples()).probabilities("quiz me")
    assert embedder.embedded == 1
