"""Run a command and write its wall time and peak memory: launcher.py REPORT TIMEOUT COMMAND...

A child's peak memory starts at its parent's, so the parent has to be as small as this one.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    report, timeout, *command = sys.argv[1:]
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)

    def stop_child(*_):
        print(f"stopped after {timeout} seconds", file=sys.stderr)
        os.kill(child, signal.SIGKILL)

    signal.signal(signal.SIGALRM, stop_child)
    signal.alarm(int(timeout))
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    signal.alarm(0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    Path(report).write_text(json.dumps({"seconds": seconds, "peak_bytes": peak_bytes}))
    sys.exit(os.waitstatus_to_exitcode(status))
