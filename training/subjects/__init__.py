"""Each kind of run as a subject for the one trainer. Their imports take seconds, so each waits until it is needed."""

from ...core import CallContext
from ..material import Material
from ..subject import Subject


def subject_of(material: Material, precision: str, context: CallContext) -> Subject:
    kind, tokenizer = material.recipe.kind, material.tokenizer
    if kind == "word-vectors":
        from .word_vectors import word_subject

        return word_subject(material)
    if kind == "finetune":
        from .lora import chat_subject

        return chat_subject(material, precision, context)
    if tokenizer is None:
        from .preferences import preference_subject

        return preference_subject(material, precision, context)
    from . import language, recall, tool_model, translation

    if kind in ("tool-model", "grpo"):
        return tool_model.tool_subject(material, tokenizer, context)
    makers = {"recall": recall.recall_subject, "encoder-decoder": translation.translation_subject}
    return makers.get(kind, language.text_subject)(material, tokenizer)
