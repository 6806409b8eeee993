"""The base class of formats in which each unit labels its texts with language codes."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from fairseq_stroke.corpus.readers.base import Reader, Record
from fairseq_stroke.corpus.readers.table import SAMPLE_ROWS
from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import find_language_matches, get_base_language


class Variant(NamedTuple):
    """A unit's `text` in the language `code`, and the `defect` that makes it unusable, if any."""

    code: str
    text: str
    defect: str = ""


class MultilingualReader(Reader):
    """Selects each unit's texts by language. zh-CN never takes zh-TW from a file that has both."""

    @abstractmethod
    def read_units(self) -> Iterator[list[Variant]]:
        """Yield the variants of each translation unit."""

    def read_records(self) -> Iterator[Record]:
        units, languages = self.read_units(), self.file.options.languages
        sample = list(islice(units, SAMPLE_ROWS))
        seen_codes = {variant.code for unit in sample for variant in unit}
        exact_codes = [self._find_exact_codes(language, seen_codes) for language in languages]
        used_codes: list[set[str]] = [set() for _ in languages]
        match_cache: dict[tuple[str, ...], list[list[int]]] = {}
        for unit in chain(sample, units):
            codes = tuple(variant.code for variant in unit)
            if codes not in match_cache:
                seen_codes.update(codes)
                match_cache[codes] = [
                    find_language_matches(language, codes, self.file.name) for language in languages
                ]
            variants = [
                unit[indices[0]] if indices else Variant("", "") for indices in match_cache[codes]
            ]
            if any(
                variant.code and allowed and variant.code not in allowed
                for variant, allowed in zip(variants, exact_codes, strict=True)
            ):
                yield Record(skip_reason="other language variant")
                continue
            for variant, side_codes in zip(variants, used_codes, strict=True):
                side_codes.add(variant.code)
            defect = next((variant.defect for variant in variants if variant.defect), "")
            yield Record([variant.text for variant in variants], defect=defect)
        for language, side_codes in zip(languages, used_codes, strict=True):
            if not any(side_codes):
                raise InputError(
                    f"{self.file.name} has no text in {language}, only in: "
                    f"{', '.join(sorted(seen_codes)) or 'none'}. Check the language codes."
                )
            self.file.details.append(f"{language} from {' and '.join(sorted(side_codes - {''}))}")

    def _find_exact_codes(self, language: str, codes: set[str]) -> set[str]:
        """Return the only codes to accept for `language`, or none if it accepts any variant."""
        if "-" not in language.replace("_", "-"):
            return set()
        same_language = [c for c in codes if get_base_language(c) == get_base_language(language)]
        indices = find_language_matches(language, same_language, self.file.name)
        return {same_language[index] for index in indices}
