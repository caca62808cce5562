"""A model that uses the calculator: taught by example, or by reward for the answers that the calculator verifies."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from ...core import AssistantMessage, CallContext, Message, ToolMessage, UserMessage
from ...core.hub import quiet_transformers
from ...models.chat import ChatRenderer
from ...models.decoder import Decoder
from ...models.placement import Placement
from ...models.weights import load_decoder
from ...tools.calculator import calculate
from ..costs import network_config
from ..data.calculator_chats import ANSWER, CHAT_TEMPLATE, calculator_problems
from ..data.sequences import Listed, encode_chats, masked
from ..data.vocabulary import END
from ..material import Material, tool_model_chats
from ..objectives import Forward, log_likelihoods
from ..results import Findings
from ..subject import Subject
from .language import new_decoder, own_subject
from .rollouts import Rollout, roll_out

_GROUP, _TEMPERATURE = 4, 0.8
_TESTED, _VALIDATED = 300, 64
_MOST_PROBLEMS = 50_000
_SPARE_TOKENS = 70  # for a call, its result and the answer


class _Problem(NamedTuple):
    request: str
    result: str
    scored: int = 1


def tool_subject(material: Material, tokenizer: Tokenizer, context: CallContext) -> Subject:
    recipe, size = material.recipe, tokenizer.get_vocab_size()
    if recipe.base_model:
        config, placement = network_config(recipe, size), Placement("cpu", "float32")
        decoder = load_decoder(Path(recipe.base_model), config, placement, context)
    else:
        decoder = new_decoder(recipe, size)
    wrapped = quiet_transformers().PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(tokenizer.to_str()), eos_token=END, chat_template=CHAT_TEMPLATE
    )
    solver = _Solver(decoder, renderer := ChatRenderer(wrapped, [wrapped.eos_token_id]))
    subject = partial(own_subject, recipe, decoder, tokenizer, CHAT_TEMPLATE)
    tested = _problems(_TESTED, 0, are_held_out=True)
    before = {"accuracy_before": solver.accuracy(tested)} if recipe.base_model else {}

    def conclude(_: object) -> Findings:
        accuracy = solver.accuracy(tested)
        summary = f"It solves {accuracy:.0%} of {len(tested)} problems with numbers that it has never seen."
        return Findings(metrics={"accuracy": accuracy} | before, main="accuracy", summary=[summary])

    if recipe.kind == "grpo":
        problems = _problems(min(recipe.steps * recipe.batch_size, _MOST_PROBLEMS), recipe.seed + 1)
        validated = _problems(_VALIDATED, -1)
        return subject(Listed(problems), validated, objective=solver.grpo, conclude=conclude)
    context.report("Writing the conversations")
    trained, held_out = (
        encode_chats(chats, renderer, recipe.context, context) for chats in tool_model_chats(recipe)
    )
    return subject(Listed(trained), held_out, conclude=conclude)


def _problems(count: int, seed: int, are_held_out: bool = False) -> list[_Problem]:
    return [_Problem(*each) for each in calculator_problems(count, seed, are_held_out)]


@dataclass
class _Attempt:
    """One request, one call of the real calculator, and one answer."""

    problem: _Problem
    renderer: ChatRenderer
    result: str | None = None

    def __post_init__(self) -> None:
        self._messages: list[Message] = [UserMessage(self.problem.request)]
        self.rollout = Rollout(deque(self.renderer.encode(self._prompt())), self._run_call)

    @property
    def is_solved(self) -> bool:
        answers = [self.renderer.tokenizer.decode(reply) for reply in self.rollout.replies[1:2]]
        return self.result == self.problem.result and answers == [ANSWER.format(self.result)]

    @property
    def reward(self) -> float:
        """Half for a call that gives the right result, and half for then stating it."""
        return ((self.result == self.problem.result) + self.is_solved) / 2

    def _prompt(self) -> str:
        return self.renderer.render(self._messages, [calculate.spec])

    def _run_call(self, reply: list[int]) -> list[int]:
        form, text = self.renderer.call_format, self.renderer.tokenizer.decode(reply)
        with suppress(ValueError, LookupError):
            [call] = form.read(text)
            if self.result is None and text == form.write([call]) and call.name == calculate.spec.name:
                self.result = calculate.call_tool(call.name, call.arguments).text
                self._messages += [
                    AssistantMessage(calls=(call,)),
                    ToolMessage(self.result, call.id, call.name),
                ]
                # After a wrong result no answer earns anything.
                return self.renderer.encode(self._prompt().rpartition(END)[2]) * (
                    self.result == self.problem.result
                )
        return []


@dataclass(frozen=True)
class _Solver:
    decoder: Decoder
    renderer: ChatRenderer

    def accuracy(self, problems: Sequence[_Problem]) -> float:
        return fmean(attempt.is_solved for attempt in self._attempts(problems, 0))

    def grpo(self, forward: Forward, problems: Sequence[_Problem]) -> tuple[Tensor, Tensor]:
        """Each attempt is made likelier by as much as it beat the others at its problem.

        The loss is the share unsolved. Every batch is sampled from the present weights, so nothing needs clipping.
        The worse attempts are not pushed down: in a model this small, the noise of that undid the whole gain.
        """
        if not self.decoder.training:
            return (unsolved := torch.tensor(len(problems) * (1 - self.accuracy(problems)))), unsolved
        attempts = self._attempts([problem for problem in problems for _ in range(_GROUP)], _TEMPERATURE)
        rewards = torch.tensor([attempt.reward for attempt in attempts]).view(-1, _GROUP)
        advantages = (
            (rewards - rewards.mean(1, keepdim=True)) / (rewards.std(1, keepdim=True) + 1e-4)
        ).flatten()
        telling = (advantages > 0).nonzero()[:, 0].tolist() or [0]
        rows = [masked(attempts[place].rollout.tokens, attempts[place].rollout.written) for place in telling]
        likelihoods = log_likelihoods(forward, rows, _TEMPERATURE)
        objective = -(advantages[telling].to(likelihoods) * likelihoods).sum() / _GROUP
        return torch.tensor(sum(not attempt.is_solved for attempt in attempts) / _GROUP), objective

    def _attempts(self, problems: Sequence[_Problem], temperature: float) -> list[_Attempt]:
        attempts = [_Attempt(problem, self.renderer) for problem in problems]
        rollouts = [attempt.rollout for attempt in attempts]
        length = min(
            max(len(each.given) for each in rollouts) + _SPARE_TOKENS, self.decoder.config.max_positions
        )
        roll_out(self.decoder, rollouts, self.renderer.tokenizer.eos_token_id, length, temperature)
        return attempts
