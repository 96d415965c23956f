"""The statistics of ordinary speech that z-scores are measured against."""
