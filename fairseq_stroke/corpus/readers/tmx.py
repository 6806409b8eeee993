"""TMX translation memories."""

from collections.abc import Iterator

from fairseq_stroke.corpus.readers import xml_parsing
from fairseq_stroke.corpus.readers.base import READERS
from fairseq_stroke.corpus.readers.multilingual import MultilingualReader, Variant


@READERS.register(".tmx")
class TmxReader(MultilingualReader):
    """Each <tu> is a row."""

    format_name = "TMX"
    signature = xml_parsing.compile_root_signature("tmx")

    def read_units(self) -> Iterator[list[Variant]]:
        for _, unit in xml_parsing.iterate_xml(self.file, tag="{*}tu"):
            yield [
                Variant(
                    variant.get(xml_parsing.XML_LANG) or variant.get("lang", ""),
                    xml_parsing.extract_text(segment, self.file),
                )
                for variant in unit.iterfind("{*}tuv")
                for segment in variant.iterfind("{*}seg")
            ]
            xml_parsing.release_previous_siblings(unit)
