"""Signal processing: spectra, mel filters, levels, loudness, pitch and prosody."""
