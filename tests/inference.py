"""Runs inference jobs with the models in this process."""

from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings


def finish(job, compute=ComputeSettings()):  # noqa: B008
    return ModelClient.local(compute).run(job)
