"""What a person types while the agent works. Many versions record it only as it enters and leaves a queue."""

import msgspec

from forge.events.hosts.claude.prompts import Kind, classify
from forge.events.hosts.claude.records import Block, Record

_MOST = 16


class Queue(msgspec.Struct, omit_defaults=True):
    waiting: list[str] = []  # an entry that is no prompt is empty
    given: list[tuple[int, str]] = []  # passed to the model, with the time; a record of their own may yet follow

    def apply(self, record: Record, text: str, time: int) -> None:
        typed = text if _is_prompt(text) else ""
        if record.operation == "enqueue":
            self.waiting = [*self.waiting[-_MOST:], typed]
        elif record.operation == "popAll":  # The person took them back to edit.
            self.waiting = []
        elif self.waiting:
            left = self.waiting.pop(self.waiting.index(typed) if text and typed in self.waiting else 0)
            # What is dequeued opens a turn, and so gets a record.
            if left and record.operation == "remove" and record.reason in (None, "absorbed_mid_turn"):
                self.given = [*self.given[-_MOST:], (time, left)]

    def recorded(self, text: str) -> None:
        """Several entries may be recorded as one message, and one that was taken back may have been added to."""
        lines = f"\n{text.strip()}\n"
        self.given = [(time, each) for time, each in self.given if f"\n{each}" not in lines]
        self.waiting = [each for each in self.waiting if not each or f"\n{each}\n" not in lines]

    def answered(self, time: int) -> list[tuple[int, str]]:
        """Take the prompts that were given before this time."""
        due = [each for each in self.given if each[0] < time]
        self.given = [each for each in self.given if each[0] >= time]
        return due


def queued_text(record: Record) -> str:
    content: str | list[Block] | None = msgspec.json.decode(record.content or b"null", type=str | list[Block] | None)
    return classify(content or "")[1].strip()


def _is_prompt(text: str) -> bool:
    is_command = text.startswith("/") and "/" not in text.split()[0][1:]
    return classify(text)[0] is Kind.TYPED and not is_command and not text.startswith('{"task_id"')
