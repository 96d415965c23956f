"""Making the probe scorer's heads, and verifying any scorer: `mosscap fit` and `mosscap verify`."""
