"""XLIFF 1.2 and 2, the exchange format of translation tools."""

from collections.abc import Iterator
from typing import Any

from fairseq_stroke.corpus.readers import xml_parsing
from fairseq_stroke.corpus.readers.base import READERS
from fairseq_stroke.corpus.readers.multilingual import MultilingualReader, Variant

_UNFINISHED_STATES = ("new", "needs-translation")


@READERS.register(".xlf", ".xliff", ".sdlxliff", ".mqxliff")
class XliffReader(MultilingualReader):
    """Each <trans-unit> or <segment> is a row. Suggestions in <alt-trans> are not read."""

    format_name = "XLIFF"
    signature = xml_parsing.compile_root_signature("xliff")

    def read_units(self) -> Iterator[list[Variant]]:
        for _, unit in xml_parsing.iterate_xml(self.file, tag=("{*}trans-unit", "{*}segment")):
            yield [
                self._read_variant(unit, "source", ("source-language", "srcLang")),
                self._read_variant(unit, "target", ("target-language", "trgLang")),
            ]
            is_segment = xml_parsing.get_local_name(unit) == "segment"
            has_parent = unit.getparent() is not None and unit.getparent().getparent() is not None
            if has_parent:
                xml_parsing.release_previous_siblings(unit.getparent() if is_segment else unit)

    def _read_variant(self, unit: Any, tag: str, language_attributes: tuple[str, str]) -> Variant:
        codes = (
            parent.get(name) for parent in unit.iterancestors() for name in language_attributes
        )
        code = next(filter(None, codes), "")
        if (element := unit.find(f"{{*}}{tag}")) is None:
            return Variant(code, "")
        text = xml_parsing.extract_text(element, self.file)
        is_unfinished = text and element.get("state") in _UNFINISHED_STATES
        defect = "unfinished translation" if is_unfinished else ""
        return Variant(element.get(xml_parsing.XML_LANG) or code, text, defect)
