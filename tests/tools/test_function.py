from typing import Literal

import pytest
from pydantic import BaseModel

from surefoot.core import CallContext, Cancelled, SurefootError, ToolError
from surefoot.tools import Toolbox, tool


class Window(BaseModel):
    start: int
    stop: int


@tool(read_only=True)
def total(numbers: list[int], window: Window | None = None, sign: Literal["+", "-"] = "+") -> int:
    """Add numbers."""
    chosen = numbers[window.start : window.stop] if window else numbers
    return sum(chosen) * (1 if sign == "+" else -1)


def raising(error):
    @tool
    def fail() -> None:
        raise error

    return fail


def test_the_signature_gives_the_spec():
    (spec,) = total.list_tools()
    assert (spec.name, spec.description, spec.read_only) == ("total", "Add numbers.", True)
    assert spec.input_schema["required"] == ["numbers"]
    assert spec.input_schema["properties"]["sign"]["enum"] == ["+", "-"]
    assert spec.output_schema["properties"] == {"result": {"type": "integer"}}


def test_arguments_arrive_as_their_types():
    result = total.call_tool("total", {"numbers": [1, "2", 4], "window": {"start": 1, "stop": 3}})
    assert (result.text, result.data, result.failure) == ("6", {"result": 6}, None)
    assert total([1, 2]) == 3


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({}, "numbers"), ({"numbers": [1], "type": 1}, "type"), ({"numbers": ["x"] * 5000}, "numbers.0")],
)
def test_bad_arguments_are_named_briefly(arguments, named):
    result = total.call_tool("total", arguments)
    assert result.failure == "invalid_arguments"
    assert named in result.text and len(result.text) < 500


def test_a_returned_model_is_the_data_and_may_choose_its_text():
    class Span(Window):
        def as_text(self):
            return f"{self.start} to {self.stop}"

    @tool
    def span() -> Span:
        return Span(start=1, stop=2)

    result = span.call_tool("span", {})
    assert (result.text, result.data) == ("1 to 2", {"start": 1, "stop": 2})


@pytest.mark.parametrize("annotation", [CallContext, CallContext | None])
def test_the_context_is_filled_in_and_hidden(annotation):
    @tool
    def work(context: annotation) -> None:
        context.report("working")

    seen = []
    work.call_tool("work", {}, CallContext(on_progress=seen.append))
    assert [progress.task for progress in seen] == ["working"]
    assert work.spec.input_schema["properties"] == {}


@pytest.mark.parametrize(
    ("error", "kind", "text"),
    [
        (ToolError("No.", "denied"), "denied", "No."),
        (SurefootError("Missing."), "failed", "Missing."),
        (KeyError("k"), "failed", "KeyError: 'k'"),
        (SystemExit(2), "failed", "SystemExit: 2"),
    ],
)
def test_errors_become_results(error, kind, text):
    result = raising(error).call_tool("fail", {})
    assert (result.failure, result.text) == (kind, text)


@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt])
def test_requests_to_stop_are_raised(error):
    with pytest.raises(error):
        raising(error).call_tool("fail", {})


def test_mistakes_in_a_definition_are_raised_at_once():
    with pytest.raises(TypeError, match="by name"):
        tool(lambda *numbers: None)
    with pytest.raises(TypeError, match="need_approval"):
        tool(need_approval=True)(lambda: None)


def test_a_toolbox_tells_equal_names_apart():
    box = Toolbox(total, tool(name="total")(lambda: "second"))
    assert [spec.name for spec in box.list_tools()] == ["total", "total_2"]
    assert box.call_tool("total", {"numbers": [1]}).text == "1"
    assert box.call_tool("total_2", {}).text == "second"


@pytest.mark.parametrize("toolset", [total, Toolbox(total)])
def test_an_unknown_name_gets_the_real_ones(toolset):
    result = toolset.call_tool("web_search", {})
    assert result.failure == "unknown_tool" and "total" in result.text
