"""Messages for the user, apart from the results."""

import sys


def note(message: object) -> None:
    print(f"gpusim: {message}", file=sys.stderr)
