"""A tokenizer that is defined outside the package, and the cost of loading the registry."""

from support import run_command

PLUGIN_SOURCE = """
from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer


@TOKENIZERS.register("chunks")
class ChunkTokenizer(Tokenizer):
    sides = ("source",)

    @classmethod
    def train_model(cls, text):
        return bytes([min(map(len, text.lines))])

    def tokenize(self, text):
        text, size = text.replace(" ", ""), self.model[0]
        return [text[start : start + size] for start in range(0, len(text), size)]
"""
CLIENT_SOURCE = """
import sys
from fairseq_stroke.tokenizers.base import list_tokenizer_names
from fairseq_stroke.tokenizers.text_processor import TextProcessor

print(*("chunks" in list_tokenizer_names(side) for side in ("source", "target")))
processor = TextProcessor("zh", "chunks", True, "t2s").train_tokenizer(["你好", "他来了"], 2)
print(sorted({"botok", "jieba", "pypinyin", "sentencepiece", "torch"} & set(sys.modules)))
print(ascii(processor.encode("我們喜歡貓")))
"""


def test_plugin_tokenizer_trains_and_tokenizes(tmp_path):
    (tmp_path / "chunk_plugin.py").write_text(PLUGIN_SOURCE, encoding="utf-8")
    (tmp_path / "client.py").write_text(CLIENT_SOURCE, encoding="utf-8")
    environment = {"FAIRSEQ_STROKE_PLUGINS": "chunk_plugin"}
    result = run_command("python", tmp_path / "client.py", env=environment)
    assert result.stdout.splitlines() == ["True False", "[]", ascii(["我们", "喜欢", "猫"])]
