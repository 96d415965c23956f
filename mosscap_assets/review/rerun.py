"""Starts `mosscap run` from the page, so that saved changes reach the export."""

import subprocess
import sys
import threading
from pathlib import Path


class Rerun:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self.output, self.failed = "", False

    @property
    def going(self) -> bool:
        return self._lock.locked()

    def start(self) -> None:
        if self._lock.acquire(blocking=False):
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            command = [sys.executable, "-m", "mosscap_assets.cli", "run", "-p", str(self._folder)]
            done = subprocess.run(
                command, capture_output=True, encoding="utf-8", errors="replace", check=False
            )
            self.failed = done.returncode != 0
            self.output = done.stdout + (done.stderr[-2000:] if self.failed else "")
        finally:
            self._lock.release()
