"""All code that reads or upgrades data stored by an earlier release. The rest knows current formats only."""
