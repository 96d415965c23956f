"""Dagster's assets, checks, resources, sensors and schedule, derived from the stages' declarations."""
