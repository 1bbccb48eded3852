"""Runs a command, and prints its seconds, CPU seconds and peak megabytes after its output.

A child's peak memory starts at its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(f"\n{time.perf_counter() - start} {usage.ru_utime + usage.ru_stime} {megabytes}")
sys.exit(os.waitstatus_to_exitcode(status))
