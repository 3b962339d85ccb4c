"""Measures the most memory that a run takes."""

import sys

# A child's peak memory starts at its parent's size, so the parent has to be smaller than pytest.
SCRIPT = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""

# A `wrapper` for a run, which prints the figure on standard output.
PRINT_PEAK_KIB = [sys.executable, "-S", "-c", SCRIPT]
