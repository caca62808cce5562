"""What a request asks the sub-agent to do. A classifier and the language model judge it, and their odds multiply."""

from collections.abc import Iterator, Mapping
from enum import StrEnum, auto
from itertools import cycle

from ...core import SystemMessage, UserMessage
from ..classifying import Classifier, Label, odds_of_both
from ..deciding import worked
from ..fitting import Prompt
from ..turn import Steps, Turn


class Action(StrEnum):
    """Each value is the sentence by which the language model picks it."""

    TRAIN = "I will start one training run."
    COMPARE = "I will compare several runs."
    AGAIN = "I will repeat the last experiment."
    EVALUATE = "I will run an eval suite."
    CHECK = "I will check on the jobs."
    LOG = "I will print the log."
    CANCEL = "I will cancel the job."
    RESUME = "I will resume the job."
    OTHER = "I will have to decline."


class Examinee(StrEnum):
    """Which model a request for an eval means."""

    TRAINED = auto()
    ASSISTANT = auto()
    UNSAID = auto()


_SWITCHES = [
    "weight decay",
    "warmup",
    "dropout",
    "gradient clipping",
    "label smoothing",
    "momentum",
    "early stopping",
]
_CHOICES = [
    "rmsprop",
    "gelu",
    "char tokens",
    "6 layers",
    "xavier init",
    "lr 0.02",
    "rotary positions",
    "batch size 24",
    "sgd",
]
_KNOBS = [
    "learning rate",
    "optimizer",
    "depth",
    "activation",
    "batch size",
    "tokenizer",
    "width",
    "context length",
]
_LENGTHS = [
    "",
    ", 70 steps",
    " on my notes",
    " for 300 steps",
    " on essay.txt, 90 steps",
    " on my notes, 150 steps",
]
_SUITES = ["bfcl", "notes-qa", "calculator", "reliability", "retrieval"]
_TRIALS = [
    " try it",
    " 70 steps each",
    " find out",
    " test it on my notes",
    " run 90 steps",
    " try 150 steps",
    " do some runs",
]

# The slots are filled in turn from the lists above, so that a classifier learns the request and not the setting.
_PHRASINGS = {
    Action.TRAIN: """train a model{length}|please train a small language model{length}|train with {choice}{length}
        |start a training run with {choice} and {choice}{length}|can you train a tiny gpt{length}?
        |train without {switch}{length}|pretrain a transformer{length} and tell me the validation loss
        |launch a job: {choice}, {choice}, no {switch}{length}|use {choice} instead of {choice}{length}
        |I want one run with {switch} turned on{length}|make me a little model with {choice}{length}
        |try {choice}{length} and show me the loss curve|run it with {choice}, leave out {switch}{length}
        |fit a character model{length}, how low does the perplexity get?|fine-tune on chats.jsonl with lora
        |train a model that can use the calculator, then evaluate it
        |train with {choice}{length} and afterwards run the {suite} suite on it
        |{choice}, {choice}, {choice}{length}
        |what does {choice} give{length}? have a go|70 steps with {switch} turned off, {choice}
        |what loss do I get with {choice}? run it{length}|try training with {choice} and {choice}{length}""",
    Action.COMPARE: """does {switch} help? test it{length}|train with and without {switch}{length}
        |compare {choice} with {choice}{length}|is {choice} better than {choice}? run both{length}
        |run an experiment on whether {switch} matters{length}|{choice} vs {choice}{length}
        |sweep the {knob} over 3, 9 and 27{length}|race {choice} against {choice}{length}
        |experiment: {choice} versus {choice}, both with {choice}{length}|do four runs with different seeds{length}
        |find the best {knob} by training a few models{length}
        |does {choice} beat the default? find out by experiment{length}|ablate {switch}{length}
        |is {switch} actually needed? try it and see{length}|measure the effect of {switch}{length}
        |train two models, one with {choice} and one with {choice}{length}, which is better?
        |the book says that {switch} is important, check that by training{length}|try every {knob}{length}
        |does the {knob} make any difference? try it out{length}|one run with {switch} and one with it off{length}
        |test whether {switch} is worth it{length}|check if {switch} helps by trying it on my notes
        |search over {knob} 2 and 8 and {knob} 16 and 48{length}
        |prove to me that {choice} is worse than {choice}{length}
        |how much does {switch} change the loss? test it""",
    Action.AGAIN: """do that again with {choice}|same experiment, but{length}|now repeat it with five seeds
        |rerun those with {choice}|and now the same without {switch}|run the same with more seeds""",
    Action.EVALUATE: """evaluate the model you trained|run the {suite} eval, first 15 samples|benchmark that checkpoint
        |score the new model on the {suite} suite|run {suite} on exam.jsonl|now evaluate it|test it on {suite}
        |start a {suite} eval of job 7be01c44d9a3|how does the assistant do on {suite}?
        |put it through the {suite} suite""",
    Action.CHECK: """how's my run doing|has the training finished?|show my jobs|status of job c05e6a1f28bd
        |what is running right now|what were the results of my runs?|how far along is the job|is it done yet
        |what validation loss did my model reach?|which of my training jobs succeeded|how long until it finishes
        |what did my last run score?""",
    Action.LOG: """show the log of the last job|why did my run fail?|print the output of job 7be01c44d9a3
        |what went wrong with that training job|let me see the training logs|why did it crash""",
    Action.CANCEL: """cancel the job|kill everything that's running|abort the {choice} run|stop that experiment
        |please stop training now|cancel job c05e6a1f28bd|never mind, cancel it|halt all my jobs""",
    Action.RESUME: """resume the job|continue the run that I cancelled|pick that training up where it stopped
        |resume job 7be01c44d9a3|carry on with the interrupted run""",
}
# To the sub-agent these can only be experiments. In a chat they are questions on the notes.
_BARE_QUESTIONS = """does {switch} matter?|is {switch} any use?|which is better, {choice} or {choice}?
    |which {knob} works best?|what difference does {switch} make"""
_OUT_OF_REACH = """book me a table for two|delete my checkpoints|what does a tokenizer do?|explain {switch} to me
    |write a poem about the sea|train an image classifier on photos of cats|install pytorch|summarise my notes
    |upload the model to the internet|who won the world cup|hello|train a speech recogniser on my podcasts
    |what is 17 times 23|fix the bug in my script|message my tutor about the deadline|teach a robot to walk
    |quiz me on {switch}|draft an essay about neural networks|make slides on the {knob}|how does {choice} work
    |solve my homework on gradient descent|translate my notes into French|derive the formula for {switch}
    |write python code that implements {choice}|download a bigger dataset|recommend a book on deep learning"""
_ABOUT_TRAINING = """what is {switch}?|why do we train with {switch}|how does the {knob} affect training?
    |what {knob} was the model in the lecture trained with|compare {choice} and {choice} according to my notes
    |how many steps did they train for?|explain how to train a transformer|what do my notes say about {switch}
    |how do I choose the {knob}|what happens if you train without {switch}?|test me on {switch}
    |what's the difference between {choice} and {choice}|when should training be stopped?
    |does {switch} help, in my notes?
    |how are language models evaluated|what loss did the experiment in chapter 2 reach|why does training diverge
    |a model trains for 900 steps with {choice}, how many tokens does it see?|what is pretraining and fine-tuning
    |use python to plot a schedule with {switch}|simulate gradient descent with {switch} in numpy for 50 steps
    |what is the job of the {knob}|how long did the training run take in the paper|compare RNNs with transformers
    |an epoch is 250 steps and takes 8 minutes. How long are 12 epochs?|change the script to use {switch}
    |run that code again with {choice}|how are you doing|is {switch} worth using?
    |with 12 layers and width 768, how many weights is that"""
_EXAMINEES = {
    Examinee.TRAINED: """evaluate it on {suite}|run {suite} on it, 15 samples|score the model you trained on {suite}
        |test that model with {suite}|put my new checkpoint through {suite}|the {suite} suite on the finetuned one""",
    Examinee.ASSISTANT: """evaluate the assistant on {suite}|how do you do on {suite}?|test yourself with {suite}
        |run {suite} on the default model""",
    Examinee.UNSAID: """run {suite}|run the {suite} suite, 15 samples|start a {suite} eval on exam.jsonl
        |benchmark {suite} with a limit of 9""",
}
_FILLINGS = 3


def _filled(phrasings: Mapping[Label, str]) -> Iterator[tuple[str, Label]]:
    slots = {
        "switch": _SWITCHES,
        "choice": _CHOICES,
        "knob": _KNOBS,
        "length": _LENGTHS,
        "trial": _TRIALS,
        "suite": _SUITES,
    }
    fillers = {name: cycle(values) for name, values in slots.items()}
    for action, text in phrasings.items():
        for phrasing in text.split("|"):
            first, *parts = phrasing.strip().split("{")
            for _ in range(_FILLINGS if parts else 1):
                pairs = (part.split("}") for part in parts)
                yield first + "".join(next(fillers[slot]) + rest for slot, rest in pairs), action


def action_examples() -> list[tuple[str, Action]]:
    return [*_filled(_PHRASINGS), *_filled({Action.COMPARE: _BARE_QUESTIONS, Action.OTHER: _OUT_OF_REACH})]


def examinee_examples() -> list[tuple[str, Examinee]]:
    return list(_filled(_EXAMINEES))


def chat_examples() -> list[tuple[str, Action]]:
    """As a chat must read them, where talk about training is far more common than a wish to train."""
    tried = "|".join(f"{question.strip()}{{trial}}" for question in _BARE_QUESTIONS.split("|") * 2)
    others = f"{_BARE_QUESTIONS}|{_ABOUT_TRAINING}"
    return [*_filled(_PHRASINGS), *_filled({Action.COMPARE: tried, Action.OTHER: others})]


_FIXED = [
    SystemMessage(
        "You train small language models on the user's notes, evaluate them and look after those jobs. "
        "You can do nothing else. Say what you will do."
    ),
    *worked(
        [
            ("train a 3-layer model, 96 wide, for 700 iterations", Action.TRAIN),
            ("how's my run doing", Action.CHECK),
            ("is weight decay any use? test it", Action.COMPARE),
            ("book me a table for two", Action.OTHER),
            ("please kill everything that's running", Action.CANCEL),
            ("could you make a little model from my notes?", Action.TRAIN),
            ("score the model you just trained on bfcl", Action.EVALUATE),
            ("70 steps with clipping and 70 with none", Action.COMPARE),
            ("why did job 7be01c44d9a3 crash? show its output", Action.LOG),
            ("try rmsprop, no clipping, 90 steps, and tell me the loss", Action.TRAIN),
            ("same again, but with word tokens", Action.AGAIN),
            ("train a speech recogniser on my podcasts", Action.OTHER),
            ("would 12 heads beat the default?", Action.COMPARE),
            ("go on with the run that I stopped", Action.RESUME),
            ("what perplexity did my model reach?", Action.CHECK),
            ("use gelu rather than swiglu, with momentum 0.8, for 250 steps", Action.TRAIN),
        ]
    ),
]


def action_odds(turn: Turn, classifier: Classifier[Action], request: str) -> Steps[dict[Action, float]]:
    prompt = Prompt(_FIXED, [UserMessage(request)], lasting=True)
    scored = yield from turn.choose("action", prompt, [action.value for action in Action])
    return odds_of_both(classifier.probabilities(request), scored.probabilities)
