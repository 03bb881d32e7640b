"""The text of a file as people save it: UTF-8, UTF-16 or Windows-1252."""

from twinlang.errors import TwinlangError


def decode(data: bytes) -> str:
    """The text, without any byte-order mark. Line endings are kept."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False).best()
    if match is None:
        raise TwinlangError("the file is not text in UTF-8, UTF-16 or Windows-1252. Save it as plain text in UTF-8.")
    return str(match)
