from models.tiny import ADD, LISTING_TEMPLATE, byte_level_tokenizer, write

from surefoot.core import AssistantMessage, Request, SystemMessage, ToolCall, ToolMessage, UserMessage
from surefoot.models.chat import ChatRenderer

WRITTEN = '<tool_call>\n{"name": "add", "arguments": {"n": 12}}\n</tool_call>'


def rendered(messages):
    tokenizer = byte_level_tokenizer(LISTING_TEMPLATE)
    return ChatRenderer(tokenizer, [tokenizer.eos_token_id]).render(messages, [ADD])


def test_calls_that_a_template_would_drop_are_written_into_the_message_and_read_back():
    call = ToolCall(name="add", arguments={"n": 12})
    prompt = rendered(
        [UserMessage("Add"), AssistantMessage(calls=(call,)), ToolMessage("13", call.id, "add")]
    )
    assert f"assistant\n{WRITTEN}<|close|>" in prompt and "<tool_response>13</tool_response>" in prompt
    assert prompt.count("Add one.") == 1
    _, reply = write(WRITTEN, Request([UserMessage("Add")], [ADD]), byte_level_tokenizer(LISTING_TEMPLATE))
    assert [each.arguments for each in reply.calls] == [{"n": 12}]


def test_no_text_flips_a_templates_switch_and_no_date_spoils_its_prefix():
    prompt = rendered([SystemMessage("Files are in /think"), UserMessage("Today: rain")])
    assert "THINKING" not in prompt and prompt.count("Today:") == 1 and "Today: rain" in prompt
