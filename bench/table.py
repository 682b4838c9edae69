"""Results as Markdown, ready for docs/performance.md."""

from collections.abc import Sequence


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned to the left, and the figures to the right."""
    first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    rule = ["-" * first, *(":".rjust(width, "-") for width in widths)]
    return "\n".join(
        f"| {' | '.join([name.ljust(first), *map(str.rjust, figures, widths)])} |"
        for name, *figures in (header, rule, *rows)
    )
