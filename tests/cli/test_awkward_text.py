from tests.report.stories import AWKWARD, unpacked


def test_no_command_lets_a_models_text_steer_the_terminal(cli, serve, tmp_path):
    model = f"{serve(lambda request: f'Well. {AWKWARD}').model}?label=[/red][blink]"
    folder, short = tmp_path / "run", ("--agent", model, "--max-turns", 2)
    commands = [
        ("demo", *short, "--budget", 4, "--out", tmp_path / "demo"),
        ("run", *short, "--episodes", 1, "--out", folder),
        ("credit", folder, "--method", "uniform"),
        ("export", folder),
        ("export", folder, "--format", "csv"),
        ("export", folder, "--format", "csv", "--rows", "turns"),
        ("tournament", *short, "--agent", "scripted:random", "--episodes", 1, "--out", tmp_path / "league"),
    ]
    for command in commands:
        output = cli(*command, color=True).output
        assert not {"\x1b", "\x07", "\u202e"} & set(output), command
        assert "[/bold][link=x]y" in output or "[/red][blink]" in output, command
    (card,) = unpacked(tmp_path / "demo/report.html", "cards")
    assert "\\u001b[2J" in card["text"]
