"""Runs a command and prints its wall time in seconds, its peak memory in bytes and its CPU time.

Linux counts a parent's peak memory into its child's, so the parent must be as small as this one.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\n{time.perf_counter() - start} {usage.ru_maxrss * 1024} {usage.ru_utime + usage.ru_stime}")
sys.exit(os.waitstatus_to_exitcode(status))
