"""The text of a file as people save it: UTF-8, UTF-16 or Windows-1252."""

from twinlang.errors import TwinlangError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes) -> str:
    """The text, without any byte-order mark. Line endings are kept."""
    from charset_normalizer import from_bytes

    # The library's score for plausibility would refuse text dense with signs, and read "α1" in UTF-8 as "Î±1".
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise TwinlangError("the file is not text in UTF-8, UTF-16 or Windows-1252. Save it as plain text in UTF-8.")
    return str(match)
