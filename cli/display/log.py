from forge.cli.display.layout import counted, say
from forge.events.client.shapes import Json


def backup(result: Json) -> None:
    say(f"Wrote {result['path']}: {result['bytes'] / 1e6:.1f} MB, up to position {result['position']:,}.")


def rebuild(result: Json) -> None:
    say(f"Rebuilt the views of {counted(result['sessions'], 'session')} and {counted(result['turns'], 'turn')}.")
    for problem in result["problems"]:
        say(f"Problem: {problem}")


def forget(result: Json) -> None:
    if result["sessions"]:
        say(f"Forgot {counted(len(result['sessions']), 'session')}. Transcripts and backups are unchanged.")
    else:
        say("No session matches; nothing was forgotten.")
