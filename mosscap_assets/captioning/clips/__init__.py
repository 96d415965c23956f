"""Quality control, and grouping the kept sentences into clips."""
