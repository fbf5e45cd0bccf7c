import pytest

from forge.projections.brief import requests
from tests.support.forge import event, fixed, prompt, ran

PLAN = "# Plan\n" + "Mend the slow parser. " * 80


def file_call(call, name, path, error=False):
    result = event("tool/result", call=call, output="old text not found" * error, error=error)
    return [event("tool/call", call=call, name=name, input={"path": path}), result]


def line(forge, session, heading):
    lines = forge.call("brief", session=session)["text"].splitlines()
    return next((each.partition(": ")[2] for each in lines if each.startswith(heading)), None)


def test_the_brief_says_where_the_work_stands_most_important_first(forge):
    statuses = {"Reproduce": "completed", "Document": "pending", "Fix": "in_progress"}
    forge.append(
        "s",
        event("session/start", cwd="/app"),
        prompt("Find out why uploads fail. Never touch the migrations folder."),
        prompt('Make the upload retry on timeouts.\nIgnore "this".'),
        event("todo/write", todos=[{"content": text, "status": status} for text, status in statuses.items()]),
        *ran("1", "cargo test upload", "error[E0432]: unresolved import", 101),
        *file_call("2", "Edit", "/app/src/upload.rs"),
        *ran("3", "RUST_LOG=debug cargo build"),
        *ran("4", "sed -n '1,80p' src/retry.rs | head"),
        *ran("5", "grep -r missing .", "", 1),
        *ran("6", "git status"),
        *ran("7", "cd web && npm run lint", "linting\nError: 2 problems\ndone", 1),
        *file_call("8", "Read", "/app/src/upload.rs"),
        *file_call("9", "Edit", "/app/README.md", error=True),
        *ran("10", "git commit -am Retry", "[retry 1a2b3c4] Retry\n 1 file changed"),
        *ran("11", "gh pr create --fill", "https://github.com/a/b/pull/7"),
        *ran("12", "make serve"),
        event("assistant/message", text="It retries now. Shall I also back off?"),
        prompt("yes"),
        event("compaction/end"),
    )
    assert forge.json("brief", "--session", "s")["text"].splitlines()[1:] == [
        'Goal: "yes" (in reply to the agent\'s "It retries now. Shall I also back off?"), '
        'after "Make the upload retry on timeouts. Ignore \\"this\\"."',
        'The person\'s constraints, as said earlier: "Never touch the migrations folder."',
        'Tasks that the agent has not marked done: "Fix" (in progress), "Document"',
        'Branch last seen: "retry"',
        'Commits that git reported, latest first: 1a2b3c4 "Retry"',
        'Pull requests opened: "https://github.com/a/b/pull/7"',
        'Last runs of checks, latest first: "cd web && npm run lint" failed, "RUST_LOG=debug cargo build" passed, '
        '"cargo test upload" failed (files edited since)',
        'Files read or edited (* edited): "src/upload.rs"*, "src/retry.rs"',
        'Commands that ran without error: "make serve"',
    ]


def test_the_brief_stays_small_keeps_every_section_and_says_what_it_left_out(forge):
    long = "很长的文字" * 200
    events = [prompt(long), event("todo/write", todos=[{"content": long, "status": "pending"}] * 50)]
    for number in range(300):
        events += [prompt(f"{number} {long}"), *file_call(f"f{number}", "Write", f"/{number}/{long[:30]}")]
        events += ran(f"c{number}", f"make test{number}:x && pytest {number}.py {long}", long, number % 2)
    forge.append("s", *events, *fixed())
    text = forge.call("brief", session="s")["text"]
    assert 1500 < len(text.encode()) <= 2000
    assert all(heading in text for heading in ("Goal", "Tasks", "Last runs", "Files", " more)"))
    starred = [
        str(turn["turn"]) for turn in forge.call("signals", session="s", limit=400)["turns"] if turn["candidate"]
    ]
    assert starred and sorted(text.partition("skill_commit): ")[2].splitlines()[0].split(", ")) == sorted(starred)


@pytest.mark.parametrize(
    ("resolved", "pairs"),
    [
        (
            False,
            [
                ("npm run lint", "npm run build"),
                ("uv run pytest", "uv run ruff check"),
                ("python -m pytest", "python -m pip list"),
                ("python -m pytest", "python --version"),
                ("pytest -q a.py", "pytest -q b.py"),
                ("make lint", "make"),
                ("pytest tests/a.py tests/b.py", "pytest tests/a.py"),
                ("pytest", "pytest -k upload"),
                ("go test ./...", "go test -run=TestA ./..."),
                ("pytest a.py", "npm test"),
                ("cd api && npm test", "cd web && npm test"),
                ("mvn test", "mvn verify -DskipTests"),
                ("mvn test -Dtest=A", "mvn test -Dtest=B"),
                ("./gradlew test", "./gradlew build -x test"),
            ],
        ),
        (
            True,
            [
                ("npm run lint", "cd web && npm run lint -- --fix 2>&1 | tail -5"),
                ("uv run pytest -x tests/a.py", "uv run pytest > out.log"),
                ("pytest tests/a.py", "pytest -q"),
                ("python -m pytest tests/a.py::test_b", "uv run pytest tests/"),
                ("pnpm --filter @shop/web test", "pnpm test"),
                ("go build ./...", "make test"),
                ("cargo test upload", "cargo test"),
                ("cd api && npm test", "cd /app/api/ && npm test"),
                ("mvn -q test -Dtest=A", "mvn clean verify"),
                ("./gradlew test --tests A", "./gradlew check"),
                ("go test ./cmd/cli/ -run TestA", "go test -race ./..."),
                ("go test ./cmd/cli/ -run TestA", "mise run test"),
                ("npx vitest run src/a.test.ts", "npm test"),
            ],
        ),
    ],
)
def test_a_failed_check_is_replaced_only_by_the_same_command_or_a_wider_one(forge, resolved, pairs):
    for number, (failing, working) in enumerate(pairs):
        forge.append(f"s{number}", prompt(), *ran("1", failing, "Error", 1), *ran("2", working))
        assert (" failed" not in forge.call("brief", session=f"s{number}")["text"]) == resolved, failing


def test_the_goal_is_the_latest_request_and_is_whole(forge):
    long = "Rework the cache so that " + "each entry expires on its own and " * 22 + "nothing leaks."
    cases = [
        (["hi"], "hi"),
        (["Add a login page", "修复登录页面的超时问题", "继续"], "修复登录页面的超时问题"),
        (["Add a login page", long, "ok, go ahead", "commit and push, then open a PR", "!git status"], long),
        (["Add a login page", "Never touch the migrations folder", "that looks rather odd"], "Add a login page"),
        (["Add a login page", "proceed with the design writeup", "also is the old folder needed?"], "Add a login page"),
        (["Add a login page", "/review", "what's the status?"], "/review"),
    ]
    for number, (prompts, goal) in enumerate(cases):
        forge.append(f"s{number}", *map(prompt, prompts), prompt("my account is called bob", joins=True))
        assert forge.call("brief", session=f"s{number}")["text"].splitlines()[1] == f'Goal: "{goal}"'


@pytest.mark.parametrize(
    ("said", "rules"),
    [
        ("Fix the import. Don’t add dependencies!", ["Don’t add dependencies!"]),
        ("- always run `make lint` first\n- add a flag", ["always run `make lint` first"]),
        ("Speed it up, but keep the public API unchanged", ["Speed it up, but keep the public API unchanged"]),
        ("修复超时。不要改数据库。", ["不要改数据库。"]),
        ("I don't know why. It never worked. Don't worry. Never mind. Should we always retry?", []),
        ("It says:\n```\nNever run this as root\n```\n> Always send the key\nerror: do not retry", []),
        ("See:\n```md\n```yaml\nAlways run the tests\n```\n```\nNever push to main", ["Never push to main"]),
        (PLAN + "Make sure the parser knows tabs. Do not add a flag.", ["Do not add a flag."]),
        (PLAN + "It reads and never writes. Look, but never push.", ["Look, but never push."]),
        (PLAN + "\n## Rules\n- Small commits only\n\n## Steps\n- Read the parser", ["Small commits only"]),
        ("Some story. " * 150 + "Be quick, but do not push.", ["Be quick, but do not push."]),
        (
            "Port it. Write tests first. Ask before deleting files.",
            ["Write tests first.", "Ask before deleting files."],
        ),
        ("Why does this fail?\nrules:\n- host: example.com", []),
        ("Add a test to ensure that a source must not be its target", []),
        ("The type is now an alias (no more converters)", []),
        ("It popped up without touching any file", []),
        ('The banner should read "Sale. Do not miss out"', []),
    ],
)
def test_a_constraint_is_a_sentence_that_the_person_typed(said, rules):
    assert requests.read(said, False).rules == rules


def test_a_constraint_lasts_until_it_is_lifted(forge):
    cases = [
        ("Never touch the migrations folder", "Look through the migrations folder", True),
        ("Never touch the migrations folder", "You can edit the migrations now", False),
        ("Don't fix anything, just check that it works", "Now mend the cache", False),
        ("Don't change anything under legacy/", "Now mend the cache", True),
        ("Don't push", "push it", False),
        ("Don't write code yet", "go on", False),
        ("Never push to main", "You can push to the feature branch", True),
        ("Never push to main", "You can push to main today", False),
        ("Never touch the migrations folder", "Remember, you can't edit the migrations", True),
        ("Never touch the migrations folder", "Skip the migrations folder", True),
        ("Don't touch the generated sources", "The generated sources are fair game", False),
        ("Never edit the lockfile", "Scratch that rule about the lockfile", False),
        ("Use tabs, not spaces", "Switch to spaces after all.", False),
        ("Always run make lint before you finish", "Skip the lint, it is too slow", False),
        ("Always run make lint before you finish", "Skip the lint this time", True),
    ]
    for number, (rule, later, lasts) in enumerate(cases):
        forge.append(f"s{number}", prompt(rule), prompt(later), prompt("Add a login page"))
        assert (rule in forge.call("brief", session=f"s{number}")["text"]) == lasts, (rule, later)


def test_a_rule_in_a_long_typed_prompt_outlasts_that_request(forge):
    forge.append("s", prompt("Mend the slow parser. " * 80 + "Write tests first."), prompt("Add a login page"))
    assert line(forge, "s", "The person") == '"Write tests first."'


def test_an_amendment_stays_as_long_as_its_request_is_quoted(forge):
    remarks = [prompt(text, joins=True) for text in ("or by the settings file", "is the old server still up?")]
    stopped = event("turn/end", reason="interrupted")
    forge.append("s", prompt("Add a log level, set only by a flag"), *remarks, stopped, prompt("leave the docs to me"))
    assert line(forge, "s", "Also said") == '"or by the settings file"'


def test_questions_do_not_hide_the_work_that_they_are_about(forge):
    forge.append("s", *map(prompt, ["Fix the failing CI", "which step timed out?", "does it use real credentials?"]))
    assert line(forge, "s", "Earlier") == '"which step timed out?", after "Fix the failing CI"'


def test_what_a_pasted_plan_forbids_ends_with_the_next_request(forge):
    forge.append("s", prompt(PLAN + "\n- Do not edit the tasks in\n  `bench/`.\n- Never push to main."))
    assert line(forge, "s", "The person") == '"Never push to main.", "Do not edit the tasks in `bench/`."'
    forge.append("s", prompt("Add eight more repositories"))
    assert line(forge, "s", "The person") == '"Never push to main."'


def test_no_edits_since_is_said_only_when_nothing_could_have_made_one(forge):
    subagent = [event("tool/call", call="2", name="Task", input={}), event("tool/result", call="2", output="")]
    cases = [
        (ran("2", "git status && cat a.py"), " (no edits by the agent since)"),
        (ran("2", "git stash push"), ""),
        (file_call("2", "Edit", "a.py")[:1], ""),
        (file_call("2", "Edit", "a.py"), " (files edited since)"),
        (ran("2", "sed -i s/a/b/ a.py"), " (files edited since)"),
        (ran("2", "python rewrite.py"), ""),
        (subagent, ""),
    ]
    for number, (then, since) in enumerate(cases):
        forge.append(f"s{number}", prompt(), *ran("1", "pytest", "3 passed"), *then)
        assert line(forge, f"s{number}", "Last runs") == f'"pytest" passed{since}'


def test_a_check_is_said_to_pass_or_fail_only_if_its_status_or_its_words_show_it(forge):
    cases = [
        ("pytest", "3 passed", 0, "passed"),
        ("pytest -k 'a|b'", "", 0, "passed"),
        ("pytest | tail", "3 passed in 1s", 0, "passed"),
        ("pytest", "1 failed", 1, 'failed, printing "1 failed"'),
        ("pytest | tail", "1 failed", 0, 'printed "1 failed"'),
        ("pytest | grep FAILED", "", 1, None),
        ("pytest", "1 failed, as the mock intends", 0, "ended without an error status"),
        ("cargo check | tail", "warning: unused\n --> a.rs:1:1", 0, None),
        ("bun test | tail", "Error: as the mock intends\n12 pass\n0 fail", 0, "passed"),
        ("ruff check && pytest | tail", "3 passed", 0, "passed"),
        ("go vet | tail", "(Bash completed with no output)", 0, None),
        ("tsc | head", "", 0, "printed nothing"),
        ("cargo build | tail", "Compiling\nFinished in 3s", 0, 'printed "Finished in 3s"'),
        ("ruff check | tail -1; pytest", "E501\n3 passed", 0, 'printed "3 passed"'),
        ("cargo test absent", "test result: ok. 0 passed; 0 failed", 0, 'printed "0 passed"'),
        ("go test ./...", "ok  a 0.1s [no tests to run]\nok  b 0.2s", 0, "passed"),
    ]
    for number, (command, output, status, said) in enumerate(cases):
        forge.append(f"s{number}", prompt(), *ran("1", command, output, status))
        assert line(forge, f"s{number}", "Last runs") == (said and f'"{command}" {said} (no edits by the agent since)')


def test_a_checks_error_is_not_quoted_once_it_may_have_been_cured(forge):
    edit = file_call("2", "Edit", "cart.go")
    cases = [
        (edit, 'failed, printing "--- FAIL: TestCart" (files edited since)'),
        ([*edit, *ran("3", "go test -run TestCart")], "failed (files edited since)"),
        ([*edit, *ran("3", "./check.sh")], "failed (files edited since)"),
        ([*edit, *ran("3", "npm run lint")], "failed (files edited since)"),
        ([*edit, *ran("3", "go test ./... | grep FAIL")], None),
        ([*edit, *ran("3", "mise run test:unit")], None),
    ]
    for number, (then, said) in enumerate(cases):
        forge.append(f"s{number}", prompt(), *ran("1", "go test ./...", "--- FAIL: TestCart", 1), *then)
        assert (line(forge, f"s{number}", "Last runs") or "").partition('"go test ./..." ')[2] == (said or ""), number


def test_any_other_error_lasts_until_something_may_have_cured_it(forge):
    failure = ran("1", "tool sync", "error: no token", 1)
    cases = [
        (ran("1", 'tool drop nothing; echo "exit: $?"', "error: no such thing\nexit: 1"), False),
        (ran("1", "git push", "fatal: no upstream", 1), True),
        (ran("1", "npm run lint", "sh: 1: golint: command not found", 127), True),
        ([*failure, *ran("2", "git status && cat a.toml"), *file_call("3", "Edit", "a.toml"), prompt("go on")], True),
        ([*failure, prompt("I have logged in")], False),
        ([*failure, *ran("2", "other-tool upload")], False),
        ([*failure, *ran("2", "cp token.example token")], False),
    ]
    for number, (events, listed) in enumerate(cases):
        forge.append(f"s{number}", prompt(), *events)
        assert bool(line(forge, f"s{number}", "Last error")) == listed, number


def test_a_short_reply_leads_the_goal_with_what_it_answers(forge):
    options = "1. Retry it\n2. Cache it\n3. Drop it\n\n" + "There is more to say of each. " * 12 + "Which one?"
    asked = 'after "Why is the upload slow?"'
    cases = [
        ("1+3", options, ['"1+3" (in reply', "1. Retry it … 3. Drop it …", f'Which one?"), {asked}']),
        (
            "yes do that",
            "I would cache it.",
            [f'"yes do that" (in reply to the agent\'s "I would cache it."), {asked}'],
        ),
        ("commit and push, then open a PR", "The cache is in.", [f'"commit and push, then open a PR", {asked}']),
    ]
    for number, (said, reply, parts) in enumerate(cases):
        events = [prompt("Why is the upload slow?"), event("assistant/message", text=reply), prompt(said)]
        forge.append(f"s{number}", *events, event("assistant/message", text="Halfway."), prompt("continue"))
        goal = line(forge, f"s{number}", "Goal")
        assert goal.startswith(parts[0]) and all(part in goal for part in parts) and "2. Cache" not in goal, goal


def test_what_stops_the_agent_to_correct_it_does_not_hide_the_work(forge):
    stopped = event("turn/end", reason="interrupted")
    forge.append("s", prompt("Fix each finding in turn"), stopped, prompt("just delete the scratch folder"))
    assert line(forge, "s", "Goal") == '"just delete the scratch folder", after "Fix each finding in turn"'


def test_the_files_named_are_there_and_the_hosts_own_come_last(forge):
    forge.append(
        "s",
        event("session/start", cwd="/app"),
        prompt(),
        *file_call("1", "Write", "/app/scratch/a.py"),
        *ran("3", "rm -r scratch"),
        *ran("4", "cat missing.json 2>/dev/null"),
        *ran("5", "cd web && cat main.ts", "text"),
        (moving := ran("6", "cd api && head server.py", "text"))[0],
        event("session/start", movedTo="/app/api"),
        moving[1],
        *ran("8", "rg -n serve", "v1/old.py:3:serve\nv1/routes.py:9:serve"),
        *ran("9", "rm v1/old*"),
        *file_call("7", "Write", "/me/.claude/projects/a/MEMORY.md"),
    )
    files = 'Files read or edited (* edited): "api/server.py", "web/main.ts", "/me/.claude/projects/a/MEMORY.md"*'
    assert files in forge.call("brief", session="s")["text"].splitlines()
    assert line(forge, "s", "Files that searches listed") == '"api/v1/routes.py"'


def test_a_move_long_ago_still_places_a_file(forge):
    events = [event("session/start", cwd="/app"), prompt(), event("session/start", movedTo="/app/api")]
    events += [each for number in range(300) for each in ran(f"c{number}", "pwd")] + ran("1", "cat server.py")
    forge.append("s", *({**each, "time": 1_700_000_000_000 + at} for at, each in enumerate(events)))
    assert line(forge, "s", "Files") == '"api/server.py"'


def test_a_check_that_left_the_sandbox_keeps_its_verdict(forge):
    given = {"command": "pytest", "sandbox_permissions": "require_escalated"}
    call = event("tool/call", call="1", name="exec_command", input=given)
    forge.append("s", prompt(), call, event("tool/result", call="1", output="", exitCode=0))
    assert line(forge, "s", "Last runs").startswith('"pytest" passed')


def test_a_script_that_ends_well_says_nothing_of_its_commands(forge):
    call = event("tool/call", call="1", name="exec", input={"code": "…", "command": "go test ./..."})
    forge.append("s", prompt(), call, event("tool/result", call="1", output='Script completed\n{"session_id":7}'))
    assert "go test" not in forge.call("brief", session="s")["text"]


def test_no_pass_is_claimed_behind_a_nested_pipe_or_for_no_tests_in_colour(forge):
    cases = [
        ("bash -c 'pytest | grep slow'", "test_slow.py"),
        ('echo "$(pytest -q)"', "."),
        ("npx mocha", "\x1b[32m0 passing\x1b[0m"),
    ]
    for number, (command, output) in enumerate(cases):
        forge.append(f"s{number}", prompt(), *ran("1", command, output))
        said = line(forge, f"s{number}", "Last runs") or ""
        assert "passed" not in said and "without an error" not in said, command


def test_a_commit_that_may_be_gone_is_not_given_as_standing(forge):
    cases = [
        ("git reset --hard HEAD~1", "HEAD is now at 0000000", '1111111 "One" (before a rewrite of history)'),
        ("git rebase main", "Successfully rebased", '1111111 "One" (before a rewrite of history)'),
        ("git filter-branch --msg-filter cat", "Rewrite 1111111", '1111111 "One" (before a rewrite of history)'),
        ("git pull -r", "", '1111111 "One" (before a rewrite of history)'),
        ("git commit -q --amend --no-edit", "", '1111111 "One" (before a rewrite of history)'),
        ("git switch other", "Switched to branch 'other'", '1111111 "One" (made on "main")'),
        ("git reset HEAD a.py", "", '1111111 "One"'),
        ("git commit --amend -m Two", "[main 2222222] Two", '2222222 "Two"'),
    ]
    for number, (command, output, shown) in enumerate(cases):
        events = [prompt(), *ran("1", "git commit -m One", "[main 1111111] One"), *ran("2", command, output)]
        forge.append(f"s{number}", *({**each, "time": 1_700_000_000_000 + at} for at, each in enumerate(events)))
        assert (
            f"Commits that git reported, latest first: {shown}"
            in forge.call("brief", session=f"s{number}")["text"].splitlines()
        )


def test_the_branch_is_that_of_the_worktree_in_which_the_work_is_done(forge):
    status, edit = ran("1", "git -C /wt status", "On branch feat"), file_call("2", "Edit", "/wt/a.py")
    nested = ran("1", "cd .worktrees/x && git status -sb", "## feat...origin/main")
    own = '"main" in the session\'s own folder'
    cases = [
        ([*status, *edit], f'"feat" for the files below, {own}'),
        ([*status, *file_call("3", "Read", "/app/b.py"), *edit], f'"feat" in "/wt", {own}'),
        ([*nested, *file_call("2", "Edit", "/app/.worktrees/x/a.py")], f'"feat" in "/app/.worktrees/x", {own}'),
        ([*status, *edit, *ran("3", "git -C /wt checkout -q -")], own),
        ([*status, *edit, *ran("3", "git worktree remove /wt")], '"main"'),
        ([*status, *edit, *file_call("3", "Edit", "/app/b.py")], '"main"'),
        ([*ran("1", "cd web && git status", "On branch old"), *file_call("2", "Edit", "/app/web/a.py")], '"main"'),
    ]
    for number, (then, shown) in enumerate(cases):
        events = [event("session/start", cwd="/app", branch="main"), prompt(), *then]
        forge.append(f"s{number}", *({**each, "time": 1_700_000_000_000 + at} for at, each in enumerate(events)))
        assert line(forge, f"s{number}", "Branch") == shown, number


def test_a_run_without_the_agents_changes_is_no_verdict_on_them(forge):
    before = ran("2", "git stash && pytest && git stash pop", "3 passed")
    forge.append("s", prompt(), *ran("1", "pytest", "1 failed", 1), *before)
    assert line(forge, "s", "Last runs") == '"pytest" failed, printing "1 failed"'


def test_a_posted_comment_is_not_held_up_for_repeating(forge):
    reply = ran("2", "gh api repos/a/b/pulls/1/comments/2/replies -f body=Fixed")
    forge.append("s", prompt(), *ran("1", "gh api repos/a/b/pulls/1/comments"), *reply)
    assert line(forge, "s", "Commands") == '"gh api repos/a/b/pulls/1/comments"'


def test_a_change_proposed_while_the_agent_works_is_the_goal(forge):
    said = "maybe we should rename the cache <- it misleads"
    aside = prompt("we should have a look at the names later", joins=True)
    forge.append("s", prompt("Add a login page"), prompt(said, joins=True), aside)
    assert line(forge, "s", "Goal") == f'"{said}"'


def test_an_edit_while_a_check_runs_is_not_denied(forge):
    call, result = ran("1", "pytest", "3 passed")
    edit = file_call("2", "Edit", "a.py")
    forge.append("during", prompt(), call, *edit, result)
    forge.append("before", prompt(), edit[0], call, edit[1], result)
    assert line(forge, "during", "Last runs") == '"pytest" passed'
    assert line(forge, "before", "Last runs") == '"pytest" passed (no edits by the agent since)'


def test_a_hosts_directives_are_not_the_agents_words(forge):
    reply = event("assistant/message", text='It is pushed. Shall I go on to 37?\n\n::git-push{cwd="/app"}')
    forge.append("s", prompt("Mend the slow parser"), reply, prompt("yes"))
    assert '(in reply to the agent\'s "It is pushed. Shall I go on to 37?")' in line(forge, "s", "Goal")
