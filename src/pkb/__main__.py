"""The `pkb` command."""

import atexit
import gc
import os
import sys


def main() -> None:
    # Garbage collection while the SDK's thousands of classes load is a third of the start. Commands turn it on again.
    gc.disable()
    atexit.register(gc.freeze)  # Collecting all of them again at the end would be a fifth of a short command.
    from pkb.cli.app import run
    from pkb.cli.streams import is_closed_pipe, use_utf8
    from pkb.errors import PkbError

    use_utf8()
    try:
        run(sys.argv[1:])
        sys.stdout.flush()
    except PkbError as error:
        sys.exit(f"pkb: {error}")
    except KeyboardInterrupt:
        sys.exit(130)  # What a shell reports after Ctrl-C.
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        # The reader has left, as `head` does. Python's last flush of stdout must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    main()
