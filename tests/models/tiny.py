"""Tiny real tokenizers and networks, and a network whose writing is scripted."""

import torch
import transformers
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers

from surefoot.core import CallContext, ToolSpec
from surefoot.models.backends import DecoderBackend
from surefoot.models.local import LocalModel

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = {
    "vocab_size": 512,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
}
ADD = ToolSpec(
    name="add",
    description="Add one.",
    input_schema={"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]},
)

# In the style of Qwen: each call in its own tags, and an empty reasoning block in the last reply.
TAGGED_TEMPLATE = (
    "{% if tools %}<|open|>system\n<tools>{{ tools | tojson }}</tools><|close|>{% endif %}"
    "{% for m in messages %}<|open|>{{ m.role }}\n"
    "{% if m.role == 'assistant' and loop.last %}<think>\n\n</think>\n\n{% endif %}"
    "{% if m.role == 'tool' %}<tool_response>{{ m.content }}</tool_response>{% else %}{{ m.content }}{% endif %}"
    "{% for c in m.tool_calls %}{{ '' if loop.first else '\n' }}"
    "<tool_call>\n{{ c.function | tojson }}\n</tool_call>{% endfor %}<|close|>{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\nOPENING{% endif %}"
)
# In the style of Llama 3: one call at a time, as bare JSON.
BARE_TEMPLATE = (
    "{% if tools %}<|open|>system\n{{ tools | tojson }}<|close|>{% endif %}"
    "{% for m in messages %}<|open|>{{ m.role }}\n{% if not m.tool_calls %}{{ m.content }}"
    "{% elif m.tool_calls[1:] %}{{ raise_exception('one call at a time') }}{% else %}"
    "{% set f = m.tool_calls[0].function %}{{ {'name': f.name, 'parameters': f.arguments} | tojson }}"
    "{% endif %}<|close|>{% endfor %}{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)
# In the style of SmolLM3: a date, a switch in the system text, and tools that are listed while calls are not written.
LISTING_TEMPLATE = (
    "<|open|>system\nToday: {{ strftime_now('%d %B %Y') }}\n"
    "{% if '/think' in messages[0].content %}THINKING{% endif %}"
    '{% if tools %}{{ tools }} Write <tool_call>\n{"name": NAME, "arguments": OBJECT}\n</tool_call>{% endif %}'
    "{% for m in messages %}<|open|>{{ m.role }}\n{{ m.content }}<|close|>{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)
_TEXT = [
    'Hello there, the sum is a number. {"name": "add", "arguments": {"n": 12}} user assistant system'
] * 3


def tagged_template(opening="<think>\n\n</think>\n\n"):
    return TAGGED_TEMPLATE.replace("OPENING", opening)


def byte_level_tokenizer(template=None):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(_TEXT, trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False))
    return _with_controls(core, template or tagged_template())


def sentencepiece_tokenizer():
    pieces = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", *map(chr, range(33, 127)), "▁H", "▁a"]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    core = Tokenizer(models.BPE(vocabulary, [("▁", "H"), ("▁", "a")], byte_fallback=True))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    core.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return _with_controls(core, tagged_template(""))


def _with_controls(core, template):
    core.add_special_tokens(["<|open|>", "<|close|>"])
    tags = ["<tool_call>", "</tool_call>", "<think>", "</think>"]
    core.add_tokens([AddedToken(tag, special=False, normalized=False) for tag in tags])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|close|>", chat_template=template
    )


def save_random(folder, family, max_shard_size="1GB", **options):
    """Norms and biases are random too, so that mixing any of them up would show."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SHAPE | options)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.1)
    network.save_pretrained(folder, max_shard_size=max_shard_size)
    byte_level_tokenizer().save_pretrained(folder)
    return network


@torch.inference_mode()
def reference_logits(network, tokens):
    return network(torch.tensor([tokens]), use_cache=False).logits[0]


def finish(model_or_session, request, context=None):
    """The pieces that a request streams, and its reply."""
    opens = hasattr(model_or_session, "open_session")
    session = model_or_session.open_session() if opens else model_or_session
    stream, pieces = session.stream(request, context or CallContext()), []
    while True:
        try:
            pieces.append(next(stream))
        except StopIteration as end:
            return pieces, end.value


class Recording(DecoderBackend):
    """The real decoder, noting how many tokens each pass reads."""

    def __init__(self, decoder):
        super().__init__(decoder)
        self.passes = []

    def forward(self, tokens, cache, keep):
        self.passes.append(len(tokens))
        return super().forward(tokens, cache, keep)


class Scripted:
    """A network that wants to write `script` as its reply. Once a grammar turns it aside, it wants to stop."""

    rewinds = True
    vocab_size = SHAPE["vocab_size"]

    def __init__(self, tokenizer, script):
        self._tokenizer, self._script = tokenizer, script + tokenizer.eos_token
        self._spellings = [tokenizer.decode([tokenizer.eos_token_id, i]) for i in range(len(tokenizer))]
        self.prompt = ""

    def new_cache(self):
        return []

    def rewind(self, cache, length):
        del cache[length:]

    def forward(self, tokens, cache, keep):
        cache += tokens
        return torch.stack([self._wish(cache[: len(cache) - back]) for back in reversed(range(keep))])

    def _wish(self, tokens):
        text = self._tokenizer.decode(tokens)
        written = text.removeprefix(self.prompt)
        logits = torch.zeros(self.vocab_size)
        logits[self._tokenizer.eos_token_id] = 0.5
        if self._script.startswith(written):
            for i, spelling in enumerate(self._spellings):
                spelling = spelling.removeprefix(self._tokenizer.eos_token)
                if self._script.startswith(spelling, len(written)):
                    logits[i] = len(spelling)
        return logits


def write(script, request, tokenizer=None):
    """What comes of a request when the model wants to write `script`."""
    tokenizer = tokenizer or byte_level_tokenizer()
    model = LocalModel("scripted", Scripted(tokenizer, script), tokenizer, [tokenizer.eos_token_id], 4096)
    model.backend.prompt = model.prompt(request)
    return finish(model, request)
