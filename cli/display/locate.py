from __future__ import annotations

import sys

from forge.cli.display.layout import inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.locate.outcome import Located
    from forge.cli.commands.locate import Document


def locate(result: Located | Document) -> None:
    if "xml" in result:
        sys.stdout.buffer.write(f"{result['xml']}\n".encode())
        return
    for error in result.get("errors", ()):
        print(inert(f"Degraded: {error['message']} ({error['code']}). This is the local result."), file=sys.stderr)
    for warning in result.get("warnings", ()):
        print(inert(f"Note: {warning}"), file=sys.stderr)
    files = [
        f"{file['path']}  {', '.join(f'L{first}-{last}' for first, last in file['ranges'])}".replace(
            "\n", r"\n"
        ).rstrip()
        for file in result["files"]
    ]
    paragraphs = [
        result.get("enhanced"),
        result.get("skills") and f"Skills that may help: {', '.join(result['skills'])}",
        result["action"] != "enhance" and ("\n".join(files) or "No files match."),
        result["keywords"] and f"Keywords: {', '.join(result['keywords'])}",
    ]
    print(inert("\n\n".join(each for each in paragraphs if each)))
