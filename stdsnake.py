"""The `stdsnake` command.

It stands outside the package because importing the package chooses the back end, and a failure
or an interrupt at that point must end in one message like any other.
"""

import signal
import sys


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is an interrupt too
    try:
        from stdsnake_gpu.cli import run
    except ImportError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. Nothing was written.", file=sys.stderr)
        sys.exit(130)
    run()


if __name__ == "__main__":
    main()
