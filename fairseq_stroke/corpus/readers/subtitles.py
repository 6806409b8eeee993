"""SubRip subtitles."""

import re
from collections.abc import Iterator

import regex

from fairseq_stroke.corpus.readers.base import READERS, Reader, Record
from fairseq_stroke.errors import InputError

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u0f0b\u3000-\u303f\uff00-\uffef]"
_WRAP_WITHOUT_SPACE = regex.compile(rf"(?<={_UNSPACED}) *\n *(?={_UNSPACED})")
_TIMING_LINE = re.compile(r"^\W*\d+:\d.*-+>", re.MULTILINE)


@READERS.register(".srt")
class SrtReader(Reader):
    """One side of a corpus. A cue's wrapped lines are one segment, and its times are its ID."""

    format_name = "SRT"
    signature = re.compile(r"\s*\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *-->")
    requires_matching_ids = True

    def read_records(self) -> Iterator[Record]:
        import srt

        if len(self.file.options.languages) > 1:
            raise InputError(
                f"{self.file.name} is an SRT file, which holds one side. Pass one for each side, "
                "with the same timestamps, with --train-files."
            )
        self.file.may_hold_other_languages = False
        text = self.file.read_text()
        try:
            for cue in srt.parse(text):
                # The parser takes a cue with a malformed timestamp for text of the previous cue.
                if match := _TIMING_LINE.search(cue.content):
                    raise self._build_error(text, text.find(match[0].strip()))
                content = _WRAP_WITHOUT_SPACE.sub("", cue.content.strip()).replace("\n", " ")
                times = " --> ".join(map(srt.timedelta_to_srt_timestamp, (cue.start, cue.end)))
                yield Record((content,), segment_id=times, payload=cue)
        except (srt.SRTParseError, srt.TimestampParseError, OverflowError) as error:
            raise self._build_error(text, getattr(error, "expected_start", 0)) from error

    def _build_error(self, text: str, offset: int) -> InputError:
        line_number = text.count("\n", 0, offset) + 1
        return InputError(
            f"{self.file.name}, line {line_number}: not an SRT cue. Expected an index, a line "
            "such as 00:00:01,000 --> 00:00:03,500, and the text."
        )
