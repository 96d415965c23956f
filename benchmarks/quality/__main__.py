"""The quality report: every figure beside its bar.

Usage: python benchmarks/quality.py DATA [PART]...     with any of the PARTS below
"""

import sys
from importlib import import_module
from pathlib import Path

PARTS = ("alignment", "transcript", "burst", "delivery", "probe", "speaker", "conversation", "mixed")

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        print(f"\n{part.capitalize():<76}{'Measured':<28}Bar")
        for what, measured, bar in import_module(f"{part}_quality").report(Path(sys.argv[1])):
            print(f"{what:<75} {measured:<27} {bar}", flush=True)
