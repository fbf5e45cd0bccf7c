"""Follows `parentUuid`. No record declares a rewind: the next prompt only hangs where an earlier one did."""

import zlib

import msgspec

from forge.events.hosts.claude.records import Record
from forge.events.recent import remember

_SEEN_BYTES = 4 * 512
_ROOT = "root"
_PLACES = 2048  # two or so for a turn, which is more turns than a context holds


class Branches(msgspec.Struct, omit_defaults=True):
    seen: bytes = b""  # checksums of the latest records' ids
    reply: str = ""  # the latest one, if no prompt has followed it
    followers: dict[str, str] = {}  # the prompt that followed each of some records

    def has(self, uuid: str) -> bool:
        return _checksum(uuid) in self.seen

    def note(self, record: Record) -> None:
        """Called after a record is translated."""
        self.seen = self.seen[-_SEEN_BYTES:] + _checksum(record.uuid)
        if record.type == "assistant":
            self.reply = _key(record.uuid)
        elif record.subtype == "compact_boundary":
            self.restart()
        elif record.type != "user" or record.is_meta:
            # Hooks and notices may stand between the point of a rewind and the new prompt.
            self.pass_over(record)

    def pass_over(self, record: Record) -> None:
        prompt = self.followers.get(_key(record.parent_uuid)) if record.parent_uuid else None
        if prompt and prompt != record.uuid:
            remember(self.followers, _key(record.uuid), prompt, most=_PLACES)

    def restart(self) -> None:
        """A prompt without a parent is now a fresh start, and not the first one over again."""
        self.followers.pop(_ROOT, None)

    def replaced_by(self, prompt: str, parent: str | None) -> str | None:
        """Note a prompt, and return the earlier one whose place it takes."""
        if parent == "":
            return None
        earlier = self.followers.get(key := _key(parent))
        keys = {key, self.reply} if self.reply and not earlier else {key}
        for each in sorted(keys | {each for each, follower in self.followers.items() if follower == earlier}):
            remember(self.followers, each, prompt, most=_PLACES)
        self.followers.pop(_key(prompt), None)  # It was passed over while it might have been a built-in command.
        self.reply = ""
        return earlier if earlier != prompt else None


def _checksum(uuid: str) -> bytes:
    return zlib.crc32(uuid.encode()).to_bytes(4)


def _key(uuid: str | None) -> str:
    return _ROOT if uuid is None else _checksum(uuid).hex()
