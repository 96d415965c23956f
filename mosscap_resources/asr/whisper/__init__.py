"""OpenAI's Whisper, for the languages that Parakeet lacks and for language identification."""
