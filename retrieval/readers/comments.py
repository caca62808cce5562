"""How a comment or margin note reads among the text."""

from .extract import one_line

_MAX_SUBJECT_CHARS = 200


def comment_text(text: str, author: str | None = None, subject: str = "") -> str:
    """`subject` is the text that it is about."""
    text, subject = one_line(text), one_line(subject)
    by = f" by {author}" if author else ""
    on = f' on "{subject}"' if 0 < len(subject) <= _MAX_SUBJECT_CHARS and subject != text else ""
    return f"Comment{by}{on}: {text}" if text else ""
