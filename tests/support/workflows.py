"""Runs `forge-cli workflow` in this process, against a real daemon."""

import textwrap

import pytest
import yaml

from forge.cli.main import perform
from forge.cli.parser import parse
from forge.config.errors import ForgeError


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def define(self, *stages, **top):
        return self.write("flow.yaml", yaml.safe_dump({"stage": list(stages), **top}, sort_keys=False))

    def start(self, *stages, options=(), **top):
        return self("start", self.define(*stages, **top), "--restart", *options)

    def __call__(self, *words):
        args = parse(["workflow", *map(str, words)])
        result = perform(args)
        args.show(result)
        return result

    def refusal(self, *words):
        with pytest.raises(ForgeError) as raised:
            self(*words)
        return raised.value


def stage(name, *checkers, **more):
    return {"name": name, **({"checker": list(checkers)} if checkers else {}), **more}


def uses(clss, **args):
    return {"name": "it", "clss": clss, "args": args}


def shell(line, **args):
    return uses("BashScriptChecker", cmd="/bin/sh", arguments=["-c", line], **args)
