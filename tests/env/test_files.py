"""What is written goes where the user pointed, whole or not at all."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helpers import FIXTURES, finished
from piquet_env import PiquetError, Record, State, read_records
from piquet_env._support.files import check_writable, write_text

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses pipes, links and limits")
LINES = (FIXTURES / "records-1.jsonl").read_text().splitlines()


def command(words, **named):
    return subprocess.run([sys.executable, "-m", "piquet_cli", *words.split()], capture_output=True, **named)


def test_an_output_is_written_through_a_link_and_keeps_its_mode():
    Path("kept").mkdir()
    Path("kept/table.csv").touch(0o600)
    for name in ("table.csv", "new.csv"):
        Path(name).symlink_to(f"kept/{name}")
        write_text(name, "text")
        assert (Path(name).is_symlink(), Path("kept", name).read_text()) == (True, "text")
    assert Path("kept/table.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flag", ["--csv", "--record"])
def test_an_output_is_written_through_a_pipe(flag):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(Path("pipe").read_text)
        assert command(f"arena random random --deals 3 --batch-size 1 {flag} pipe").returncode == 0
    assert (len(reading.result().splitlines()), Path("pipe").is_fifo()) == (3 if flag == "--csv" else 6, True)


def test_an_output_to_redirected_standard_output_stands_beside_what_is_printed():
    with Path("out.txt").open("w") as out:
        words = "-m piquet_cli arena random random --deals 2 --csv /dev/stdout".split()
        subprocess.run([sys.executable, *words], stdout=out, check=True)
    assert "\nagent,opponent" in Path("out.txt").read_text()
    assert "Share of deals" in Path("out.txt").read_text()


def test_two_outputs_may_not_be_one_file():
    with pytest.raises(PiquetError, match="replace"):
        check_writable("game.gif", "./game.gif")


def test_a_record_file_that_cannot_grow_is_an_error_and_keeps_whole_games(piquet):
    import resource

    piquet("arena", "random", "random", "--deals", 1, "--record", "games.jsonl")
    before = Path("games.jsonl").read_bytes()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))  # noqa: E731
    done = command("arena random random --deals 50 --record games.jsonl", preexec_fn=limit, text=True)
    assert (done.returncode, Path("games.jsonl").read_bytes()) == (2, before)
    assert "cannot record to" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_records_are_read_from_a_pipe(encoding):
    done = command("replay /dev/stdin --json", input="\n".join(LINES).encode(encoding))
    assert json.loads(done.stdout)["games"] == len(LINES)


def test_an_array_on_one_line_is_read_however_long():
    record = Record.of(finished(State(0)), words='} " { \\' * 50)
    Path("array.json").write_text(json.dumps([json.loads(record.to_json())] * 2000))
    assert Path("array.json").stat().st_size > 2**20
    assert list(read_records("array.json")) == [record] * 2000


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("play random", b"Your hand"),
        ("arena random heuristic --deals 5", b"heuristic"),
        ("benchmark heuristic --packs tiny --no-bound", b"Wrote"),
    ],
)
def test_a_command_runs_with_output_that_is_not_utf_8(encoding, words, shown):
    done = command(words, input="A♥\nquit\n".encode(), env=os.environ | {"PYTHONIOENCODING": encoding})
    assert done.returncode == 0, done.stderr
    assert shown in done.stdout
