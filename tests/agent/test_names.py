from surefoot.agent.notes.names import unsupported_names


def test_names_must_be_in_the_sources_give_or_take_spelling():
    text = "The RNNs of Jürgen use LayerNorm, says Katherine. They met in Oslo."
    assert unsupported_names(text, ["an rnn by jurgen with layer norm", "Katharine"]) == ["Oslo"]
