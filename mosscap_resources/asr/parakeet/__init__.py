"""NVIDIA's Parakeet TDT, the default ASR model."""
