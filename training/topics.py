"""The kinds of run that people ask for by their subject. With the spec's schema, it is all that the sub-agent knows."""

from ..jobs.kinds import Topic

_NEW_MODEL = ("steps", "layers", "width", "seed")
_TUNED = ("data", "steps", "base_model", "learning_rate", "seed")

TOPICS = (
    Topic(
        "Long-range memory",
        "vanishing gradients over time, or how long a network remembers and how far back",
        "which has the longer memory, an RNN or a transformer?",
        {"task": "recall", "architecture": "rnn"},
        ("architecture", "context", *_NEW_MODEL),
        {"architecture": ("rnn", "lstm", "transformer")},
    ),
    Topic(
        "Translation",
        "an encoder and a decoder with cross-attention, sequence to sequence, learning from pairs",
        "build a little model that rewrites dates",
        {"architecture": "encoder-decoder"},
        ("data", *_NEW_MODEL),
    ),
    Topic(
        "Word vectors",
        "word embeddings, word2vec, skip-gram or continuous bag of words (cbow), nearest words and analogies",
        "find out which words in my notes are alike",
        {"architecture": "skip-gram"},
        ("architecture", "data", "steps", "width", "context", "seed"),
        {"architecture": ("skip-gram", "cbow")},
    ),
    Topic(
        "Scaling law",
        "one job that fits a power law to loss against the number of parameters, and predicts a larger model",
        "can the loss of a big model be told from small ones?",
        {"task": "scaling-law"},
        ("data", "steps", "seed"),
    ),
    Topic(
        "Reward model",
        "training a reward model, which scores replies and predicts the one that people prefer",
        "fit a model that rates replies",
        {"task": "reward-model"},
        ("task", *_TUNED),
        {"task": ("reward-model", "dpo")},
    ),
    Topic(
        "Preference tuning",
        "DPO or RLHF, which tune a model on chosen and rejected replies",
        "align a model with human feedback",
        {"task": "dpo"},
        _TUNED,
    ),
    Topic(
        "Reinforcement learning",
        "GRPO, reward for correct answers that can be verified, reasoning training",
        "does rewarding right answers make a model better at sums?",
        {"task": "grpo"},
        ("steps", "learning_rate", "seed"),
    ),
)
