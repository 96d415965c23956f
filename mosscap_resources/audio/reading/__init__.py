"""Reads sample blocks from files and archives with FFmpeg, at exact times and despite damage."""
