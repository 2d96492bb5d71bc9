"""The `stdsnake` command.

It stands outside the package because importing the package chooses the back end, and a failure
or an interrupt at that point must end in one message like any other.
"""

import gc
import os
import signal
import sys

INTERRUPTED = 130  # the exit status, which Typer also gives an interrupt
LONG_LIVED = {"edit", "batch"}


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is an interrupt too
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its idle threads spin
    if LONG_LIVED.isdisjoint(sys.argv[1:2]):
        gc.set_threshold(1_000_000)  # imports make many objects and no garbage
    try:
        from stdsnake_gpu.cli import run

        run()
    except ImportError as error:
        sys.exit(f"Error: {error}")
    except (KeyboardInterrupt, SystemExit) as stop:
        if isinstance(stop, SystemExit) and stop.code != INTERRUPTED:
            raise
        print("Interrupted. The run is incomplete, and any earlier result is whole.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # or the interpreter sweeps every module on its way out


if __name__ == "__main__":
    main()
