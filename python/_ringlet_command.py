"""The `ringlet` command, which hands its process over to the compiled program.

It lies outside the package so that a call does not wait for NumPy and the extension to load.
"""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "ringlet", "bin", "ringlet")
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"ringlet: cannot run {program}: {error.strerror}")
