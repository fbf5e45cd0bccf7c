from __future__ import annotations

import sys

from forge.cli.display.escape import inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.events.client.shapes import Json


def locate(result: Json) -> None:
    if "xml" in result:
        sys.stdout.buffer.write(f"{result['xml']}\n".encode())
        return
    failures = [
        f"{error['message']} ({error['code']}). This is the local result." for error in result.get("errors", ())
    ]
    for warning in (*failures, *result.get("warnings", ())):
        print(inert(f"Degraded: {warning}" if warning in failures else f"Note: {warning}"), file=sys.stderr)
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
    print(inert("\n\n".join(filter(None, paragraphs))))
