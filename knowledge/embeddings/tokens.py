"""Tokenization of text for a local embedding model."""

from collections.abc import Callable
from pathlib import Path

TOKENIZER = "tokenizer.json"
# XLM-RoBERTa's native tokenizer. The same 250,000 pieces take five times the memory when loaded from tokenizer.json.
SENTENCEPIECE = "sentencepiece.bpe.model"
START_TOKEN_ID, END_TOKEN_ID, UNKNOWN_TOKEN_ID = 0, 2, 3


def load_tokenizer(directory: Path, max_tokens: int) -> Callable[[str], list[int]]:
    """Return a function that encodes a text as at most `max_tokens` token ids.

    A special token in the text, such as `<s>`, is encoded as ordinary text.
    """
    if (directory / SENTENCEPIECE).exists():
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_file=str(directory / SENTENCEPIECE))
        # The model's token ids are the SentencePiece ids plus 1, except that the unknown piece (0) has its own id.
        return lambda text: [
            START_TOKEN_ID,
            *(piece_id + 1 if piece_id else UNKNOWN_TOKEN_ID for piece_id in processor.encode(text)[: max_tokens - 2]),
            END_TOKEN_ID,
        ]

    from tokenizers import Tokenizer, Truncation

    compiled, truncation = Tokenizer.from_file(directory / TOKENIZER).compile(), Truncation(max_length=max_tokens)
    return lambda text: compiled.encode(text, padding=None, truncation=truncation, encode_special_tokens=True).ids
