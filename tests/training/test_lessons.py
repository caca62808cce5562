"""What recorded runs of the planner teach, and the shorter prompt that the taught model then gets."""

from models.tiny import byte_level_tokenizer, save_random
from scripted import programmer
from training.runs import PLAIN
from training.test_finetuning import TOOLLESS_TEMPLATE

from surefoot.agent import Agent
from surefoot.core import AssistantMessage, Prompted, Reply, Request, SystemMessage, UserMessage
from surefoot.models import load_model
from surefoot.tools.calculator import calculate
from surefoot.training import TrainSpec, train
from surefoot.training.data.lessons import lessons_of, sound_steps


def test_only_the_agreed_program_is_taught():
    model = programmer("print(6 * 7)", "print(6 + 7)", "print(6 * 7)")
    [lesson] = lessons_of(sound_steps(list(Agent(model, [calculate]).stream("six sevens?"))), [])
    assert lesson.messages[-1].text.endswith("print(6 * 7)") and "six sevens?" in lesson.messages[-2].text
    assert (
        len(lesson.unscored) > 10 and not lesson.without_examples
    )  # One run is too few to replace the examples.


def test_a_model_taught_without_the_worked_examples_is_prompted_without_just_those(tmp_path):
    fixed = (SystemMessage("Be brief."), UserMessage("Example?"), AssistantMessage("Example."))
    steps = [Prompted("read", (*fixed, UserMessage(f"{n}?")), (), Reply("Yes."), 0, 3) for n in range(16)]
    examples, *lessons = lessons_of(steps, [])
    assert examples.messages == fixed and not examples.unscored
    assert [message.text for message in lessons[0].messages] == ["Be brief.", "0?", "Yes."]
    (data := tmp_path / "lessons.jsonl").write_text("\n".join(chat.as_line() for chat in lessons))
    save_random(tmp_path / "base", "llama")
    byte_level_tokenizer(TOOLLESS_TEMPLATE).save_pretrained(tmp_path / "base")
    run = train(
        TrainSpec(data=str(data), base_model=str(tmp_path / "base"), steps=1, **PLAIN), tmp_path / "run"
    )
    model, other = load_model(str(run.checkpoint)), (*fixed[:2], AssistantMessage("Another."))
    prompts = [model.prompt(Request([*each, UserMessage("Now?")], lasting=3)) for each in (fixed, other)]
    assert ["Example?" in prompt for prompt in prompts] == [False, True] and "Be brief." in prompts[0]
