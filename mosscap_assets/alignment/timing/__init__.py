"""Word times: ASR windows, and word boundaries measured on the waveform."""
