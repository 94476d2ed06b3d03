def test_an_unknown_command_is_bad_usage(cli):
    assert "No such command" in cli("terminal", status=2)
