"""Print the sentences per second of one Python interface, called with one sentence at a time."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from fairseq.models.lstm import LSTMModel

from fairseq_stroke import Translator
from fairseq_stroke.data.data_bin import DataBin

SENTENCE_COUNT, MAX_LENGTH = 150, 10


def _load_translate_function(checkpoint: str, beam: int, data_bin: DataBin) -> Callable[[str], str]:
    if not checkpoint.startswith("stock"):
        translator = Translator.load(checkpoint)
        return lambda line: translator.translate([line], beam, max_length=MAX_LENGTH)[0]
    hub = LSTMModel.from_pretrained(".", checkpoint, str(data_bin.path.resolve())).eval()
    source, target = data_bin.bundle.source, data_bin.bundle.target

    def translate_line(line: str) -> str:
        tokens = hub.translate(" ".join(source.encode(line)), beam, max_len_b=MAX_LENGTH)
        return target.decode(tokens.split())

    return translate_line


def main(checkpoint: str, beam: int) -> None:
    """Translate the test set of ./bin with `checkpoint` and `beam`, after one warm-up call."""
    data_bin = DataBin.open(Path("bin"))
    translate_line = _load_translate_function(checkpoint, beam, data_bin)
    warmup_line, *lines = data_bin.read_sources("test")[: SENTENCE_COUNT + 1]
    translate_line(warmup_line)
    start_time = time.perf_counter()
    for line in lines:
        translate_line(line)
    print(len(lines) / (time.perf_counter() - start_time))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
