"""The text of a file as people save it."""


def decode(data: bytes) -> str:
    """By its byte-order mark, else as UTF-8, else as Windows-1252. The mark is dropped, and line endings are kept."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
