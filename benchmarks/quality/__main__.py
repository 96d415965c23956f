"""The quality report: every figure beside its bar.

    python -m benchmarks.quality DATA [PART...]

A part is a module, such as `speaker`, or one of its sections, such as `speaker.meetings`.
"""

from importlib import import_module

from benchmarks.running import command_line

PARTS = (
    "alignment",
    "transcript",
    "burst",
    "delivery",
    "probe",
    "acting",
    "learning",
    "speaker",
    "conversation",
    "mixed",
)

if __name__ == "__main__":
    with command_line(__doc__, parts={"nargs": "*", "help": ", ".join(PARTS)}) as arguments:
        for name, _, only in (part.partition(".") for part in arguments.parts or PARTS):
            module = import_module(f"{__package__}.{name}")
            (scratch := arguments.scratch / name).mkdir(exist_ok=True)
            print(f"\n{name.capitalize():<76}{'Measured':<28}Bar")
            for section in [getattr(module, only)] if only else module.SECTIONS:
                for what, measured, bar in section(arguments.data, scratch):
                    print(f"{what:<75} {measured:<27} {bar}", flush=True)
