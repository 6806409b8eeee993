"""Test sets of shared tasks: the SGML of NIST, and the XML of NIST, CWMT, IWSLT and WMT."""

import html
import re
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from typing import NamedTuple

from fairseq_stroke.corpus.lines import MAX_LINE_CHARACTERS
from fairseq_stroke.corpus.readers import xml_parsing
from fairseq_stroke.corpus.readers.base import READERS, Reader, Record
from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import find_language_matches, is_language

_KIND_BY_TAG = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
_KIND_BY_TAG |= {tag: tag for tag in ("src", "ref", "hyp", "supplemental")}
_ENTITY = re.compile(r"&#?\w+;")
_SIGNATURE = xml_parsing.compile_root_signature("srcset|refset|tstset|mteval|dataset")


class _Version(NamedTuple):
    """The source, one translator's references, or one system's output."""

    kind: str
    language: str
    author: str


class _SegmentCollector:
    """Each version's text by segment ID. SGML nests documents in versions; WMT, the reverse."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.versions: dict[_Version, dict[str, str]] = {}
        self.is_test_suite: dict[str, bool] = {}
        """By segment ID, in the file's order."""
        self._version = _Version("", "", "")
        self._document_id = self._document_author = self._test_suite = self._segment_id = ""
        self._segment_count = 0

    def start_element(self, tag: str, attributes: Mapping[str, str | None]) -> None:
        def get_attribute(*names: str) -> str:
            return next(filter(None, map(attributes.get, names)), "")

        if tag in _KIND_BY_TAG:
            language = get_attribute("lang", "srclang" if tag == "srcset" else "trglang")
            author = get_attribute("translator", "refid", "system", "sysid", "site")
            self._version, self._segment_count = _Version(_KIND_BY_TAG[tag], language, author), 0
        elif tag == "doc":
            self._document_id, self._segment_count = get_attribute("docid", "id"), 0
            self._document_author = get_attribute("sysid") + get_attribute("site")
            self._test_suite = get_attribute("testsuite")
        elif tag == "seg":
            self._segment_count += 1
            number = get_attribute("id").strip() or self._segment_count
            self._segment_id = f"{number} of document {self._document_id!r}"

    def add_segment(self, text: str) -> None:
        if self._version.kind == "supplemental":
            return
        version = self._version._replace(author=f"{self._version.author} {self._document_author}")
        segments = self.versions.setdefault(version, {})
        if self._segment_id in segments:
            raise InputError(
                f"{self.name} has segment {self._segment_id} twice. Give each reference its own "
                "sysid or site, and each segment its own id."
            )
        segments[self._segment_id] = text
        self.is_test_suite[self._segment_id] = bool(self._test_suite)

    def find_versions(self, language: str, kind: str) -> list[_Version]:
        """Return the versions in `language`. One without a language code must be of `kind`."""
        outputs = [version for version in self.versions if version.kind == "hyp"]
        others = [version for version in self.versions if version.kind != "hyp"]
        versions = (outputs or others) if kind == "hyp" else (others or outputs)
        codes = [version.language for version in versions]
        matches = [versions[index] for index in find_language_matches(language, codes, self.name)]
        matches = matches or [
            version
            for version in versions
            if not is_language(version.language) and version.kind in (kind, "hyp", "")
        ]
        if not matches:
            raise InputError(
                f"{self.name} has no text in {language}, only in: {', '.join(sorted(set(codes)))}. "
                "Check the language codes, or pass one file for each side with --train-files."
            )
        return matches


@READERS.register(".xml")
class XmlTestSetReader(Reader):
    """Holds the test set in memory. Systems' outputs are read only as a hypothesis."""

    format_name = "XML"
    signature = _SIGNATURE
    requires_matching_ids = True

    def read_records(self) -> Iterator[Record]:
        collector = _SegmentCollector(self.file.name)
        self._collect_segments(collector)
        if not collector.versions:
            raise InputError(
                f"{self.file.name} is {self.format_name} without <seg> elements. Expected TMX, "
                "XLIFF, or a test set of NIST, CWMT, IWSLT or WMT. Convert it to TSV."
            )
        selected = [collector.versions[version] for version in self._select_versions(collector)]
        references = [texts for key, texts in collector.versions.items() if key.kind == "ref"]
        is_parallel = references and any(key.kind == "src" for key in collector.versions)
        for segment_id, is_test_suite in collector.is_test_suite.items():
            # As in sacreBLEU, for each side alike, so that translations stay aligned.
            if is_parallel and is_test_suite:
                yield Record(skip_reason="test suite segment")
            elif is_parallel and not any(segment_id in texts for texts in references):
                yield Record(skip_reason="no reference")
            else:
                row = [texts.get(segment_id, "") for texts in selected]
                yield Record(row, segment_id=segment_id)

    def _collect_segments(self, collector: _SegmentCollector) -> None:
        for event, element in xml_parsing.iterate_xml(self.file, events=("start", "end")):
            tag = xml_parsing.get_local_name(element)
            if event == "start":
                collector.start_element(tag, {k.lower(): v for k, v in element.attrib.items()})
            elif tag == "seg":
                collector.add_segment(xml_parsing.extract_text(element, self.file))

    def _select_versions(self, collector: _SegmentCollector) -> list[_Version]:
        name, options = self.file.name, self.file.options
        selected = []
        if options.source:
            sources = collector.find_versions(options.source, "src")
            selected.append(min(sources, key=lambda version: version.kind != "src"))
        if options.target:
            targets = collector.find_versions(
                options.target, "hyp" if options.is_hypothesis else "ref"
            )
            has_source = any(version.kind == "src" for version in collector.versions)
            if options.is_hypothesis and (
                len(targets) > 1 or has_source and targets[0].kind != "hyp"
            ):
                count = sum(version.kind == "hyp" for version in targets)
                raise InputError(
                    f"{name} holds {count} system outputs in {options.target}, but a hypothesis "
                    "file must hold one. Write that output to a text file."
                )
            selected += [version for version in targets if version not in selected]
        if len(selected) < len(options.languages):
            raise InputError(
                f"{name} holds only one side. Pass one file for each side with --train-files, or "
                "their prefix: P for P-src.sgm and P-ref.sgm, or for P.zh.xml and P.en.xml."
            )
        return selected


@READERS.register(".sgm", ".sgml")
class SgmlTestSetReader(XmlTestSetReader):
    """These files are not well-formed: a segment may hold a bare & or <."""

    format_name = "SGML"

    def _collect_segments(self, collector: _SegmentCollector) -> None:
        self.file.may_hold_other_languages = False
        parser = _SgmlParser(collector)
        for line in self.file.read_lines():
            parser.feed_line(line)
        parser.check_closed()


class _SgmlParser(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("seg",)  # type: ignore[misc, assignment]

    def __init__(self, collector: _SegmentCollector) -> None:
        super().__init__()
        self._collector = collector
        self._segment_parts: list[str] | None = None

    def feed_line(self, line: str) -> None:
        if len(self.rawdata) > MAX_LINE_CHARACTERS:
            raise self._build_error()
        try:
            self.feed(line + "\n")
        except AssertionError as error:  # How HTMLParser rejects a declaration.
            raise self._build_error() from error

    def check_closed(self) -> None:
        if self._segment_parts is not None:
            raise self._build_error()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._collector.start_element(tag, dict(attrs))
        self._segment_parts = [] if tag == "seg" else None

    def handle_data(self, data: str) -> None:
        if self._segment_parts is not None:
            if re.search(r"<seg\s", data, re.IGNORECASE):
                raise self._build_error()
            self._segment_parts.append(data)

    def handle_endtag(self, tag: str) -> None:
        if self._segment_parts is not None:
            text, self._segment_parts = "".join(self._segment_parts), None
            self._collector.add_segment(_ENTITY.sub(lambda match: html.unescape(match[0]), text))

    def _build_error(self) -> InputError:
        return InputError(
            f"{self._collector.name}, line {self.getpos()[0]}: a tag or <seg> is malformed or "
            "never closed. Correct it, or copy the file again."
        )
