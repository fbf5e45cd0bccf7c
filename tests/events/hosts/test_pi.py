from forge.events.model import iso

START = 1_800_000_000_000


class Log:
    def __init__(self, name="s", **header):
        self.name, self.leaf = name, None
        self.records = [
            {"type": "session", "version": 3, "id": name, "timestamp": iso(START), "cwd": "/work/app"} | header
        ]

    def add(self, role, content, **more):
        name, now = f"{len(self.records):08x}", START + 1000 * len(self.records)
        message = {"role": role, "content": content, "timestamp": now} | more
        self.records.append(
            {"type": "message", "id": name, "parentId": self.leaf, "timestamp": iso(now), "message": message}
        )
        self.leaf = name
        return self

    def turn(self, text):
        return self.add("user", text).add("assistant", [{"type": "text", "text": "ok"}], stopReason="stop")

    def bash(self, command, output, failed=True):
        call = {"type": "toolCall", "id": command, "name": "bash", "arguments": {"command": command}}
        self.add("assistant", [call], stopReason="toolUse")
        return self.add("toolResult", output, toolCallId=command, toolName="bash", isError=failed)

    def read(self, forge):
        forge.write(f".pi/agent/sessions/--work-app--/2027_{self.name}.jsonl", self.records)
        forge.call("import")


def test_the_recorded_rewind_and_fork(forge):
    forge.lay_out("pi-interactive")
    forge.call("import")
    fork, original = sorted(forge.sessions().values(), key=lambda each: each["turns"])
    assert [prompt for prompt, rewound in forge.turns(original["id"], "prompt", "rewound") if rewound] == [
        "Rename the project."
    ]
    assert (fork["forkOf"], original["title"]) == (original["id"], "README work")


def test_a_move_in_the_tree_undoes_the_branch_that_it_leaves_and_restores_one_that_it_returns_to(forge):
    log = Log().turn("a")
    after_a = log.leaf
    log.turn("b")
    for number in range(200):
        log.bash(f"echo {number}", "", failed=False)
    mid_turn = log.leaf
    after_label = log.add("system", "gives no event").leaf
    for _ in range(300):
        log.turn("x")
    moves = (mid_turn, "c", "abc"), (after_a, "d", "ad"), (None, "e", "e"), (after_label, "f", "abf")
    for leaf, text, standing in (*moves, ("unknown", "g", "abfg")):
        log.leaf = leaf
        log.turn(text).read(forge)
        assert "".join(prompt for prompt, rewound in forge.turns("s", "prompt", "rewound") if not rewound) == standing


def test_prompts_are_what_was_typed_and_results_say_how_they_ended(forge):
    skill = '<skill name="release" location="/s/SKILL.md">\nTag it.\n</skill>\n\nversion 2'
    log = Log().add("user", skill).bash("make", "no\n\nCommand exited with code 2")
    log.add("user", "use ninja", timestamp=START + 2500).bash("ninja", "Command timed out after 5 seconds")
    log.bash("cat log", "Command exited with code 1", failed=False).bash("sleep 9", "Command aborted")
    log.add("bashExecution", None, command="cat private", output="kept from the model", excludeFromContext=True)
    log.turn("after a crash").read(forge)
    assert forge.turns("s", "prompt", "errors") == [("/skill:release version 2", 3), ("after a crash", 0)]
    results = [each["data"] for each in forge.events() if each["type"] == "tool/result"]
    endings = [(2, None), (None, "timeout"), (None, None), (None, "interrupted")]
    assert [(each.get("exitCode"), each.get("stopped")) for each in results] == endings
    assert b"kept from the model" not in forge.stored_bytes()


def test_a_migrated_file_counts_once_and_a_newer_format_shows_in_status(forge):
    old = Log().turn("a").turn("b")
    old.records = [old.records[0] | {"version": 1}] + [each | {"id": "", "parentId": None} for each in old.records[1:]]
    for log in (old, Log().turn("a").turn("b"), Log("new", version=4).turn("a new one").turn("b")):
        log.read(forge)
        assert forge.turns(log.name, "steps", "rewound") == [(1, False)] * 2
    (source,) = [each for each in forge.call("status")["sources"] if each["host"] == "pi"]
    assert source["unknownRecords"] == {"format version 4": 1}
