"""The reference for `prepare`: jieba, sentencepiece and fairseq-preprocess, each on all cores."""

import subprocess
import sys
from itertools import islice
from multiprocessing import Pool
from pathlib import Path

import jieba
import sentencepiece

from commands import THREAD_COUNT


def segment_line(line: str) -> str:
    """Return `line` with a space between its jieba words."""
    return " ".join(jieba.cut(line.strip())) + "\n"


def main(vocab_size: int) -> None:
    """Binarize train.zh and train.en, with `vocab_size` target subwords."""
    jieba.initialize()
    with open("train.zh") as raw, open("standard.zh", "w") as output, Pool(THREAD_COUNT) as pool:
        output.writelines(pool.imap(segment_line, raw, 5000))
    sentencepiece.SentencePieceTrainer.train(
        input="train.en",
        model_prefix="standard",
        model_type="bpe",
        vocab_size=vocab_size,
        input_sentence_size=500_000,  # The sample size that `prepare` uses.
        num_threads=THREAD_COUNT,
    )
    processor = sentencepiece.SentencePieceProcessor("standard.model", num_threads=THREAD_COUNT)
    with open("train.en") as raw, open("standard.en", "w") as output:
        while lines := list(islice(raw, 50_000)):
            encoded_lines = processor.encode(lines, out_type=str)
            output.writelines(" ".join(subwords) + "\n" for subwords in encoded_lines)
    flags = f"-s zh -t en --trainpref standard --destdir standard-bin --workers {THREAD_COUNT}"
    program = Path(sys.executable).with_name("fairseq-preprocess")
    subprocess.run([program, *flags.split()], check=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
