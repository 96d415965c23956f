"""With this folder on PYTHONPATH, a process that a test starts knows the toys too."""

from tests.toys import REGISTRIES

for registry, toy in REGISTRIES:
    registry["toy"] = toy
