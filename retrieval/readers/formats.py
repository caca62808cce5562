"""What a file's name and size say about it: which reader takes it, or why none does."""

import re
from dataclasses import dataclass

from ..document import Unreadable

MB = 1_000_000


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    function: str
    max_bytes: int


_PLAIN = Format("text", "text", "read_plain", 20 * MB)
_CODE = """
    bash bat bib c cc cfg cjs clj cmake conf cpp cs css cu cuh cxx dart el erl ex exs f90 go gradle h hpp hs
    ini ipy java jl js json jsonl jsx kt lean lisp lua m mjs ml php pl proto ps1 py pyi pyx r rb rkt rs sas
    scala scm scss sh sql svelte swift toml ts tsx v vhd vue xml yaml yml zig zsh
"""
_PICTURES = "avif bmp jpeg jpg png tif tiff webp"
_SUFFIXES = {
    _PLAIN: "txt text",
    Format("text", "text", "read_code", 5 * MB): _CODE + " log",
    Format("text", "text", "read_markup", 20 * MB): "adoc org rst tex typ",
    Format("Markdown", "markdown", "read_markdown", 20 * MB): "md markdown mdown mdx qmd rmd",
    Format("PDF", "pdf", "read_pdf", 500 * MB): "pdf",
    Format("Word", "word", "read_word", 500 * MB): "docx",
    Format("OpenDocument", "open_document", "read_open_document", 500 * MB): "odt",
    Format("RTF", "rich_text", "read_rich_text", 100 * MB): "rtf",
    Format("mail", "mail", "read_mail", 100 * MB): "eml",
    Format("picture", "pictures", "read_picture", 100 * MB): _PICTURES,
    Format("PowerPoint", "slides", "read_slides", 500 * MB): "pptx",
    Format("Excel", "workbook", "read_workbook", 50 * MB): "xlsx xlsm",
    Format("CSV", "delimited", "read_csv", 20 * MB): "csv tsv",
    Format("HTML", "web", "read_html", 50 * MB): "htm html xhtml",
    Format("EPUB", "web", "read_epub", 500 * MB): "epub",
    Format("notebook", "notebook", "read_notebook", 100 * MB): "ipynb",
    Format("subtitle", "subtitles", "read_subtitles", 20 * MB): "srt vtt",
}
_FORMATS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_WITH_PICTURES = tuple(f".{suffix}" for suffix in f"{_PICTURES} docx odt pdf pptx rtf xlsm xlsx".split())
_SAVE_AS = {"doc": "docx", "pages": "docx", "ppt": "pptx", "odp": "pptx"}
_SAVE_AS |= {"xls": "xlsx", "ods": "xlsx", "numbers": "xlsx", "msg": "eml", "heic": "jpg", "heif": "jpg"}

# "Lecture 2.1" and "Dr. Lee's talk" have a dot but no suffix.
_SUFFIX = re.compile(r"\.(\d*[a-z][a-z0-9_~-]*)\Z")
_KEY_FILE = re.compile(
    r"""
      .*\.(asc|env|gpg|jks|kdbx?|key|keychain|keystore|ovpn|p8|p12|pem|pfx|pgp|ppk|tfstate|tfvars)
    | id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]*)?(\.(pub|bak|old|txt))?
    | authorized_keys | known_hosts | kubeconfig | htpasswd | _?netrc | (kaggle|auth)\.json
    | (client_secret|service[_-]?account).*\.json
    | (.*[ ._-])?(credentials?|secrets?|passwords?|(api|access|secret|private)[ _-]?keys?)
        (\.(cfg|conf|csv|ini|json|toml|xml|ya?ml))
    | (credentials?|secrets?|passwords?|token|(\w+[_-])?(api|access|secret|private)[ _-]?(keys?|token))
        (\.(json|txt))?
    | .*(recovery|backup)[ _-]codes.*\.txt
    """,
    re.VERBOSE | re.DOTALL,
)


def is_key_file(name: str) -> bool:
    return _KEY_FILE.fullmatch(name.lower()) is not None


def is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", ".xlsx", ".xlsm"))


def may_hold_pictures(name: str) -> bool:
    return name.lower().endswith(_WITH_PICTURES)


def format_of(name: str, size: int) -> Format:
    """Raises `Unreadable` if the type is unsupported or the file is too large for it."""
    match = _SUFFIX.search(name.lower())
    suffix = match[1] if match else "txt"
    if suffix not in _FORMATS:
        advice = f"; save it as .{_SAVE_AS[suffix]}" if suffix in _SAVE_AS else ""
        raise Unreadable(f"unsupported file type .{suffix}{advice}")
    file_format = _FORMATS[suffix]
    if size > file_format.max_bytes:
        raise Unreadable(f"too large: over the limit of {file_format.max_bytes // MB} MB for this type")
    return file_format
