"""Qwen Code."""

from forge.events.hosts.hooks import Dialect, Meaning, Payload
from forge.events.hosts.qwen.results import shell_output
from forge.events.hosts.qwen.translator import Qwen
from forge.events.model import Data


class Hooks(Dialect):
    carriers = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    stores_opening = False

    def payload(self, given: Data) -> Payload | None:
        # This event also comes after each batch of results, whose own hooks have just run.
        if given.get("hook_event_name") == "UserPromptSubmit" and given.get("prompt") == "":
            return None
        return super().payload(given)

    def meaning(self, payload: Payload) -> Meaning:
        meaning = super().meaning(payload)
        if not meaning.call:
            return meaning
        command, text, _ = meaning.call
        output, exit_code = shell_output(text)
        return meaning._replace(call=(command, output, bool(payload.error or exit_code)))


TRANSLATOR, HOOKS = Qwen, Hooks()
