import pytest
from mcp import types

from surefoot.servers.wire import result_from_mcp


def received(texts, data, *blocks):
    content = [*(types.TextContent(text=text) for text in texts), *blocks]
    return result_from_mcp(types.CallToolResult(content=content, structured_content=data))


@pytest.mark.parametrize("texts", [["Found 2 papers."], ['{"count": 2}'], ["Moss survey"], [""], []])
def test_rows_that_are_only_in_the_structured_content_reach_the_text(texts):
    data = {"papers": ["Moss survey", "Fern atlas"]}
    result = received(texts, data)
    assert result.data == data
    assert all(part in result.text for part in [*texts, *data["papers"]])


@pytest.mark.parametrize(
    ("texts", "data"),
    [
        (['{\n  "a": 1,\n  "b": 2\n}'], {"a": 1, "b": 2}),
        (["Found it.", '{"a": 1, "b": 2}'], {"a": 1, "b": 2}),
        (["1024"], {"result": "1024"}),
        (["2.5"], {"result": 2.5}),
        (["Moss", "Fern"], {"result": ["Moss", "Fern"]}),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}),
    ],
)
def test_data_that_the_text_already_gives_is_not_repeated(texts, data):
    assert received(texts, data).text == "\n".join(texts)


def test_a_pictures_bytes_stay_out_of_the_text():
    picture = types.ImageContent(data="QUJD" * 100, mime_type="image/png")
    text = received([], {"title": "Fern", "picture": picture.data}, picture).text
    assert "Fern" in text
    assert "QUJD" not in text
