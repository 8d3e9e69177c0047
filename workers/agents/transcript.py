"""Where an agent's output goes as it arrives: the raw stream, the readable log and the silence limit."""

import threading
from typing import BinaryIO, TextIO

from workers.agents.adapter import Adapter
from workers.processes.text import Tail, printable
from workers.processes.watch import Watch

_STDERR_CHARACTERS = 2000


class Transcript:
    """`reading` is held while the adapter takes in output, since another thread asks what it has spent."""

    def __init__(
        self,
        adapter: Adapter,
        reading: threading.Lock,
        watch: Watch,
        stream: BinaryIO,
        log: TextIO,
        *,
        stderr_is_progress: bool,
    ) -> None:
        self.stderr = Tail(_STDERR_CHARACTERS)
        self._adapter = adapter
        self._reading = reading
        self._watch = watch
        self._stream = stream
        self._log = log
        self._stderr_is_progress = stderr_is_progress
        self._in_line = False

    def on_stdout(self, chunk: bytes) -> None:
        self._stream.write(chunk)
        self._stream.flush()
        story = self._adapter.story
        steps = story.steps
        with self._reading:
            self._show(self._adapter.read(chunk))
        if story.steps > steps:
            self._watch.note_progress(finished=story.verdict is not None)

    def on_stderr(self, chunk: bytes) -> None:
        self._show(self.stderr.add(chunk))
        if self._stderr_is_progress:
            self._watch.note_progress()

    def finish(self) -> None:
        """Takes in a last record that lacks its newline, and ends the log's last line."""
        self._show(self._adapter.read(b"\n").strip())
        if self._in_line:
            self._show("\n")

    def _show(self, text: str) -> None:
        if text:
            self._log.write(printable(text))
            self._log.flush()
            self._in_line = not text.endswith("\n")
