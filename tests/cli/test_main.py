import pytest

from interp.cli import COMMANDS


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(cli, command):
    assert f"  interp {command}" in cli(f"{command} --help").partition("Example")[2]


def test_an_unknown_command_is_bad_usage(cli):
    assert "No such command" in cli("terminal", status=2)
