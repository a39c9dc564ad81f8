"""Chooses the encoding of sheets and zip entry names, which do not declare one."""

import re
from itertools import islice

lazy import chardet

_COMMON_ENCODINGS = ("utf-8", "cp949", "cp932", "gb18030", "big5hkscs", "cp874")
SHEET_ENCODINGS = (*_COMMON_ENCODINGS, "utf-8-sig", "utf-16", *map("cp125{}".format, range(7)))
ZIP_ENCODINGS = (*_COMMON_ENCODINGS, "cp850", "cp852", "cp866")

# English text outweighs a few Korean names in chardet's statistics, so it gets only these words.
_NON_ASCII_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+(?:[\x80-\xff][@-~]*+)++")
_MAX_SAMPLE_WORDS = 5000
_AMBIGUOUS_CONFIDENCE_RATIO = 0.5


def detect_encoding(content: bytes, candidates: tuple[str, ...]) -> str:
    """Return the encoding of `content`, one of `candidates`.

    Raise UnicodeError if it does not decode `content`, or if a similarly probable encoding
    yields different text.
    """
    words = islice(_NON_ASCII_WORD.finditer(content), _MAX_SAMPLE_WORDS)
    sample = b" ".join(word[0] for word in words)
    best, *others = chardet.detect_all(sample, ignore_threshold=True, include_encodings=candidates)
    encoding = best["encoding"] or "utf-8"
    content.decode(encoding)  # Raises if the bytes are invalid in it.
    for other in others:
        is_probable = other["confidence"] >= _AMBIGUOUS_CONFIDENCE_RATIO * best["confidence"]
        if is_probable and content.decode(
            other["encoding"] or encoding, "replace"
        ) != content.decode(encoding):
            raise UnicodeError(f"its encoding is ambiguous ({encoding} or {other['encoding']})")
    return encoding
