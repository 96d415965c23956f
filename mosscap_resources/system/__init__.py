"""Files, hashes, threads, memory, ports and progress."""
