"""What to say to someone who mistyped a command line."""

from forge.cli.arguments import COMMANDS
from forge.config.spelling import closest


def for_unknown_command(word: str, words: list[str]) -> str:
    if word.startswith("-") and (later := next((each for each in words if each in COMMANDS), None)):
        return f"Options go after the command, as in `forge-cli {later} {word}`."
    if owners := [f"`forge-cli {name} {word}`" for name in reversed(COMMANDS) if word in _actions(name)]:
        return f"Did you mean {' or '.join(owners)}?"
    close = closest(word, [*COMMANDS, "--help", "--version"])
    return f"Did you mean `forge-cli {close}`?" if close else "See `forge-cli --help`."


def for_wrong_arguments(command: str, words: list[str], message: str) -> str:
    arguments = COMMANDS[command][2]
    known = ["--json", *(name for name, _, _ in arguments if name.startswith("-"))]
    known += [str(choice) for _, _, options in arguments for choice in options.get("choices", ())]
    named = {word.strip("',").partition("=")[0] for word in message.split()} - set(known)
    blamed = [word for given in words if (word := given.partition("=")[0]) in named]
    if command == "daemon" and blamed == ["status"]:
        return "Did you mean `forge-cli status`?"
    if command == "daemon" and blamed == ["restart"]:
        return "Run `forge-cli daemon stop`; the next command starts it again."
    if close := next(filter(None, (closest(word, known) for word in blamed)), None):
        return f"Did you mean `{close}`?"
    if "are required" in message and _actions(command):
        return f"Give one of {', '.join(_actions(command))}."
    takes_no_words = all(name.startswith("-") for name, _, _ in arguments)
    if takes_no_words and "--session" in known and message == f"unrecognized arguments: {''.join(blamed).lstrip('-')}":
        return f"Did you mean `--session {blamed[0]}`?"
    return f"See `forge-cli {command} --help`."


def _actions(command: str) -> list[str]:
    positional = (options for name, _, options in COMMANDS[command][2] if not name.startswith("-"))
    return [choice for options in positional for choice in options.get("choices", ())]
