import pytest

from gpusim.cli.main import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and give its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    def command(line):
        try:
            code = main(line.split())
        except SystemExit as exit_:
            code = exit_.code
        return code, *capsys.readouterr()

    return command
