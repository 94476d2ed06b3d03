"""What `--help` says: its examples run, and an option means the same in every command."""

import json
import re
from collections import defaultdict

import click
import pytest
from click.testing import CliRunner

from interp.cli import COMMANDS, main
from tests.docs.pages import PAGES, read

# What these write differs by command, so their types and their help do too.
DESTINATIONS = {"--output", "--dump"}


def invoke(line):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def options_by_name():
    found = defaultdict(list)
    for name in COMMANDS:
        for parameter in main.get_command(None, name).params:
            if isinstance(parameter, click.Option):
                found[max(parameter.opts, key=len)].append(parameter)
    return found


def examples_of(command):
    return re.findall(r"^ +interp (.*)", invoke(f"{command} --help").partition("Example")[2], re.M)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_its_examples_run(command, checkout, monkeypatch):
    monkeypatch.setenv("INTERP_CACHE_DIR", "cache")
    examples = examples_of(command)
    assert examples
    for example in examples:
        assert example.startswith(command)
        assert invoke(example)


@pytest.mark.parametrize("command", COMMANDS)
def test_json_is_one_object(command, checkout, monkeypatch):
    monkeypatch.setenv("INTERP_CACHE_DIR", "cache")
    runs = " --runs 1" if "--runs" in invoke(f"{command} --help") else ""
    assert isinstance(json.loads(invoke(f"{examples_of(command)[0]}{runs} --json")), dict)


def test_an_option_means_the_same_in_every_command():
    for name, options in options_by_name().items():
        descriptions = [option.to_info_dict() | {"metavar": option.metavar} for option in options]
        keys = ["opts"] if name in DESTINATIONS else descriptions[0]
        assert len({repr([each[key] for key in keys]) for each in descriptions}) == 1, name


def test_every_option_has_help_and_is_in_the_documentation():
    documented = set(re.findall(r"--[\w-]+", "".join(map(read, PAGES))))
    options = options_by_name()
    assert options.keys() - documented == set()
    assert all(option.help for each in options.values() for option in each)
