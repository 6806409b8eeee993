"""Parsing XML so that it can neither read another file nor expand without bound."""

import re
from collections.abc import Iterator
from typing import Any

import regex

from fairseq_stroke.corpus.input_file import InputFile
from fairseq_stroke.errors import InputError

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_SAFE_SETTINGS = {"resolve_entities": False, "load_dtd": False, "no_network": True}
# In TMX and XLIFF, these elements stand for the original document's markup, and are not text.
_PAIRED_CODES = {"bpt", "ept", "it", "bx", "ex", "sc", "ec"}
_STANDALONE_CODES = {"ph", "ut", "x", "br"}
_LINE_BREAK = re.compile(
    r"</?(w:)?(br|p|li|div|td|tab)\b|\\(n|t|par|line|tab)\b|\n|\b(lb|x-br|x-tab|br)\b",
    re.IGNORECASE,
)
_CODE_MARKER = "\0"
_MARKER_BETWEEN_WORDS = regex.compile(
    r"(?<=[\p{Latin}\p{Cyrillic}\d.,!?])\0+(?=[\p{Latin}\p{Cyrillic}\d])"
)


def compile_root_signature(root_names: str) -> re.Pattern[str]:
    """Return a pattern for documents whose root matches the alternation `root_names`."""
    prolog = r"(<\?[^>]*>\s*|<!--[^>]*-->\s*|<!DOCTYPE[^>]*>\s*)*"
    return re.compile(rf"\s*{prolog}<({root_names})[\s>]", re.IGNORECASE)


def iterate_xml(file: InputFile, **selection: Any) -> Iterator[tuple[str, Any]]:
    """Yield the events of lxml's `iterparse` for `file`. `selection` is its `events` or `tag`."""
    from lxml import etree

    encoding = file.options.encoding
    try:
        events = etree.iterparse(
            file.stream,
            encoding=encoding,
            remove_comments=True,
            remove_pis=True,
            **_SAFE_SETTINGS | selection,
        )
        yield from events
    except (etree.XMLSyntaxError, LookupError) as error:
        raise InputError(
            f"{file.name} is not well-formed XML: {error}. Export it again, or check --encoding."
        ) from error
    file.details.insert(
        0, (encoding or events.root.getroottree().docinfo.encoding or "utf-8").lower()
    )


def get_local_name(element: Any) -> str:
    """Return the lower-case tag of `element`, without its namespace."""
    return element.tag.rpartition("}")[2].lower()


def release_previous_siblings(element: Any) -> None:
    """Remove what precedes `element` in its parent, or the whole tree would stay in memory."""
    while element.getprevious() is not None:
        del element.getparent()[0]


def extract_text(element: Any, file: InputFile) -> str:
    """Return the text of `element` in `file`. An omitted inline code never joins two words."""
    text = _collect_text(element, file)
    if _CODE_MARKER in text:
        text = _MARKER_BETWEEN_WORDS.sub(" ", text).replace(_CODE_MARKER, "")
    return text


def _collect_text(element: Any, file: InputFile) -> str:
    parts = [element.text or ""]
    for child in element:
        if not isinstance(child.tag, str):
            raise InputError(
                f"{file.name}, line {element.sourceline}: {child.text} is an entity that the file "
                "defines, which is never expanded. Replace it with its text."
            )
        name = get_local_name(child)
        if name not in _PAIRED_CODES and name not in _STANDALONE_CODES:
            parts.append(_collect_text(child, file))
        elif _LINE_BREAK.search(" ".join([name, *child.itertext(), *child.attrib.values()])):
            parts.append(" ")
        elif name in _STANDALONE_CODES:
            parts.append(_CODE_MARKER)
        parts.append(child.tail or "")
    return "".join(parts)
