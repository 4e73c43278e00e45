"""Splitting a stream of text into its JSON objects, whether they are one a line, indented, or in an array."""

import re
from collections.abc import Iterator
from typing import TextIO

_BRACE_OR_STRING = re.compile(r'[{}]|"[^"\\\n]*(?:\\.[^"\\\n]*)*("?)')
_BETWEEN = re.compile(r"[\[\], \t\n\ufeff]*")
_PIECE = 2**16


def json_objects(file: TextIO, longest: int) -> Iterator[tuple[int, str, bool]]:
    """The first line of each object, its text, and whether it is complete.

    An object is cut off if the file ends, or a line starts another, before it closes. Text that starts no object is
    given as it is. The first text that passes `longest` characters ends the stream.
    """
    text, scanned, depth = "", 0, 0
    line, first_line, at_line_start = 1, 1, True
    while piece := file.readline(_PIECE):
        if at_line_start and depth and piece.lstrip("\ufeff").startswith("{"):
            yield first_line, text, False
            text, scanned, depth = "", 0, 0
        text, at_line_start = text + piece, piece.endswith("\n")
        while True:
            if not depth:
                text, scanned, first_line = text[_BETWEEN.match(text).end() :], 0, line  # type: ignore[union-attr]
                if text and text[0] != "{":
                    yield line, text, True
                    text = ""
            token = _BRACE_OR_STRING.search(text, scanned)
            if token is None or (token[1] == "" and not at_line_start):  # a string may go on in the next piece
                break
            scanned, depth = token.end(), depth + (token[0] == "{") - (token[0] == "}")
            if not depth:
                yield first_line, text[:scanned], True
                text = text[scanned:]
        if len(text) > longest:
            break
        line += at_line_start
    if text:
        yield first_line, text, False
