"""The only modules that import Dagster, which takes seconds to load."""
