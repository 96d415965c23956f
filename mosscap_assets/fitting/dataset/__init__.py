"""What the probe's heads are fitted on: labelled audio, its segments and their features."""
