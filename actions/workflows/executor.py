"""Runs a stage's checkers and shell lines for the caller."""

import json
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from forge.actions import runner
from forge.actions.workflows.checkers import catalog, harness
from forge.actions.workflows.checkers.base import Job, Outcome, Shared, Surroundings
from forge.actions.workflows.checkers.commands import failed_run, why_it_failed
from forge.actions.workflows.definition import Stage, Use, Workflow
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

_CHILD = (sys.executable, "-P", "-B", "-u", "-m", "forge.actions.workflows.checkers.child")
_GRACE_SECONDS = 1  # for a checker that keeps to its `timeout` to say so itself
_CONSTRUCT_SECONDS = 60
_REPLY_BYTES = 32 * 1024 * 1024


def folders_of(py_paths: list[str]) -> list[str]:
    return list(dict.fromkeys(os.path.dirname(path) if os.path.isfile(path) else path for path in py_paths))


@dataclass
class Executor:
    flow: Workflow
    allowed: dict[str, str] | None = None  # the Python files that may load, with their digests; None for any
    cancelled: threading.Event = field(default_factory=threading.Event)
    reads: Callable[[], list[str]] = list
    data: Json = field(default_factory=dict)  # what the run's checkers have saved

    def construct(self, uses: list[tuple[Stage, Use]]) -> list[Outcome]:
        """For custom checkers, which share one process here."""
        return self._in_child([_job(stage, use) for stage, use in uses], _CONSTRUCT_SECONDS)

    def run(self, stage: Stage, use: Use, key: str, call: Json | None) -> Outcome:
        """Without `call`, the checker is only told that its stage has begun."""
        job = _job(stage, use)._replace(mode="enter" if call is None else "check", key=key, call=call)
        if catalog.is_custom(use.clss):
            own, given = use.args.get("timeout"), (call or {}).get("timeout")
            seconds = given or max(self.flow.seconds, own if isinstance(own, int | float) else 0)
            # As in UCAgent, `do_check` is given the limit that applies, and never 0.
            (outcome,) = self._in_child([job._replace(call=call and call | {"timeout": seconds})], seconds)
        else:
            around = Surroundings(job, self._shared(), self.reads, self.cancelled)
            outcome = harness.perform(job, catalog.provided(use.class_name), around)
        self._go_on()
        self.data = self.data if outcome.data is None else outcome.data
        return outcome

    def shell(self, lines: list[str], timeout: float = 0) -> Any:
        """Run the lines until one fails, and return its result."""
        for line in lines:
            bounds = runner.Bounds(timeout or self.flow.seconds)
            ran = runner.run(["/bin/sh", "-c", line], bounds, cwd=self.flow.launch.workspace, cancelled=self.cancelled)
            self._go_on()
            if ran.status != 0:
                return failed_run(why_it_failed(line, ran), ran)[1]
        return None

    def _go_on(self) -> None:
        if self.cancelled.is_set():
            raise ForgeError("cancelled", "the call was cancelled", "Call again.")

    def _shared(self) -> Shared:
        flow = self.flow
        cfg = flow.config | {"_temp_cfg": flow.variables}
        return Shared(flow.launch.workspace, flow.seconds, cfg, dict(self.data))

    def _in_child(self, jobs: list[Job], seconds: float) -> list[Outcome]:
        launch = self.flow.launch
        request = {"folders": folders_of(launch.py_paths), "allowed": self.allowed, "shared": self._shared()}
        bounds = runner.Bounds(seconds + _GRACE_SECONDS, _REPLY_BYTES, _REPLY_BYTES)
        sent = json.dumps(request | {"jobs": jobs, "reads": self.reads() if jobs[0].call else []}).encode()
        ran = runner.run(_CHILD, bounds, sent, cwd=launch.workspace, cancelled=self.cancelled)
        if ran.status == 0 and ran.stdout:
            # Anything before the reply was printed while Python started.
            return [Outcome(*each) for each in json.loads(ran.stdout.rpartition(b"\n")[2])]
        reason = ran.reason or f"it exited with status {ran.status}"
        reason = f"it did not end within {seconds:g} s" if ran.fault == "timeout" else reason
        result = {"error": f"The checker gave no result: {reason}.", "STDERR": ran.stderr.decode(errors="replace")}
        return [Outcome(False, result)] * len(jobs)


def _job(stage: Stage, use: Use) -> Job:
    return Job("construct", stage.names[-1], stage.title, use.clss, use.args, use.extra_args)
