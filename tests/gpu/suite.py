"""Runs all of the GPU tests together, which is much quicker than one file after another.

Arguments name files, classes or tests, as for unittest.
"""

import sys
from pathlib import Path

import harness

if __name__ == "__main__":
    everything = sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    harness.main(module=None, argv=[sys.argv[0], *(sys.argv[1:] or everything)])
