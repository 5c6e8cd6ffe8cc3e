"""A worker process: it runs the calls that arrive on standard input, under limits of time and memory."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from contextlib import suppress


def main(memory_bytes: int, niceness: int) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the answers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    if sys.platform != "win32":
        import resource

        os.nice(niceness)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments, seconds = pickle.load(sys.stdin.buffer)
            # The parent ends a worker that hangs. This ends it where the parent has gone.
            faulthandler.dump_traceback_later(seconds + 5, exit=True)
            try:
                answer = True, function(*arguments)
            except BaseException as error:  # A panic in native code is no Exception.
                answer = False, f"{type(error).__name__}: {error}"[:300]
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
