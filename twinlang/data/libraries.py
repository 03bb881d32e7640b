"""What the readers of every format share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from twinlang.data.families import label_key
from twinlang.data.options import DataOptions
from twinlang.data.wording import listing
from twinlang.errors import DataError


@contextmanager
def reading(source: str, kind: str) -> Iterator[None]:
    """The libraries raise errors of many types for a damaged file. One in Rust raises no `Exception` at all."""
    try:
        yield
    except (DataError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        reason = str(error).rstrip(".") or "it is damaged"
        raise DataError(
            f"Cannot read {source} in {kind} format: {reason}. Save it again, or export it as CSV."
        ) from None


def column_names(source: str, own: Sequence[str], options: DataOptions) -> tuple[str, ...]:
    if options.columns and len(options.columns) != len(own):
        raise DataError(f"--columns names {len(options.columns)} columns, but {source} has {len(own)}.")
    return options.columns or tuple(own)


def chosen_part(source: str, parts: Sequence[str], wanted: str | None, kind: str) -> str:
    """The sheet, data frame or zipped file that --sheet names or numbers, or else the only one."""
    if not parts:
        raise DataError(f"{source} holds no {kind}.")
    if wanted is None:
        if len(parts) > 1:
            raise DataError(f"{source} has more than one {kind}: {listing(parts)}. Choose one with --sheet.")
        return parts[0]
    by_key = {str(k + 1): name for k, name in enumerate(parts)} | {label_key(name): name for name in parts}
    if label_key(wanted) not in by_key:
        raise DataError(f"--sheet: {source} has no {kind} {wanted}. It has {listing(parts)}.")
    return wanted if wanted in parts else by_key[label_key(wanted)]
