import json
import tracemalloc
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import FIXTURES, TABLES, finished, options, random_actions, seeds, walk
from piquet_env import BatchEnv, PiquetError, Record, RecordError, State, load_arrays, piquet_v0, read_records


def write_games(path, games, **options):
    batch, generator, results = BatchEnv(min(games, 500), 1, record=path, **options), np.random.default_rng(0), []
    step = batch.reset()
    while len(results) < games:
        step = batch.step(random_actions(step.action_mask, generator))
        results += step.scores[step.terminated].tolist()
    return results


def read(text, encoding="utf-8"):
    Path("read.jsonl").write_bytes(text.encode(encoding))
    return [record.replay().history for record in read_records("read.jsonl")]


@pytest.fixture
def lines():
    return [Record.of(finished(State(seed), seed)).to_json() for seed in range(3)]


@pytest.mark.slow
def test_ten_thousand_recorded_games_replay_to_the_same_results():
    results = write_games("games.jsonl", 10_000, discard="cards", elder="random")
    assert [record.replay().scores for record in read_records("games.jsonl")] == results


@given(options() | st.sampled_from(TABLES), seeds)
def test_any_game_survives_a_round_trip(chosen, seed):
    game = finished(State(seed, **chosen), seed)
    again = Record.from_json(Record.of(game).to_json()).replay()
    assert (again.returns(), again.truth().tobytes()) == (game.returns(), game.truth().tobytes())


def test_the_aec_and_gymnasium_apis_record_forfeits_too():
    env = piquet_v0.env(record="games.jsonl", on_illegal="forfeit", fixed_turns=False)
    env.reset(seed=0, options={"scores": [3, 4]})
    env.step(0)
    seat = gymnasium.make("piquet_env/Piquet-v0", record="games.jsonl")
    seat.reset(seed=0)
    reward = seat.step(0)[1]
    first, second = (record.replay().returns() for record in read_records("games.jsonl"))
    assert (first, min(second)) == ([-254, 254], reward)


def test_reading_holds_one_record_at_a_time(lines):
    peaks = []
    for copies in (100, 1000):
        Path("many.jsonl").write_text((lines[0] + "\n") * copies)
        tracemalloc.start()
        assert sum(1 for _ in read_records("many.jsonl")) == copies
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 50_000


def test_files_as_people_save_them_read_the_same(lines):
    clean, data = "\n".join(lines), [json.loads(line) for line in lines]
    expected = read(clean)
    assert len(expected) == 3
    assert read("\ufeff" + "\r\n\r\n".join(lines) + "\r\n  \r\n") == expected
    assert read(clean, "utf-16") == read(clean.lower()) == expected
    assert read("\n".join(json.dumps(each, indent=2, sort_keys=True) for each in data)) == expected
    assert read(json.dumps(data, indent="\t")) == expected


def test_a_cut_off_line_costs_only_its_game_even_when_more_are_added(lines):
    with pytest.warns(UserWarning, match="line 3: this record is cut off"):
        assert len(read("\n".join(lines)[:-90])) == 2
    write_games("read.jsonl", 1)
    with pytest.warns(UserWarning, match="line 3"):
        assert len(list(read_records("read.jsonl"))) == 3


def test_a_wrong_record_is_named_by_line_and_move(lines):
    def changed(change):
        record = json.loads(lines[1])
        change(record)
        return lines[0] + "\n" + json.dumps(record)

    other = next(each for each in walk(State(1), 1) if len(each.history) == 12).legal_actions()
    other.remove(json.loads(lines[1])["actions"][12])
    cases = {
        "line 2, move 5: action 3000 .* is illegal": lambda record: record["actions"].__setitem__(4, 3000),
        "line 2, move 13: this move has been altered": lambda record: record["actions"].__setitem__(12, other[0]),
        r"line 2, move \d+: the result has been altered": lambda record: record["result"].update(scores=[1, 1]),
        "line 2: .*upgrade piquet-env": lambda record: record.update(piquet_record=3),
        "line 2: unknown option": lambda record: record.update(options={"record": "other.jsonl"}),
        "line 2: .*1 MB": lambda record: record.update(notes={"long": "x" * 2**20}),
    }
    for words, change in cases.items():
        with pytest.raises(RecordError, match=words):
            read(changed(change))


def test_recording_will_not_add_to_another_kind_of_file():
    Path("notes.txt").write_text("my notes")
    with pytest.raises(PiquetError, match="something other than"):
        piquet_v0.env(record="notes.txt")


def test_arrays_hold_each_decision_with_the_movers_return():
    results = write_games("games.jsonl", 5, pack="small")
    arrays = load_arrays("games.jsonl")
    assert arrays.action_masks[np.arange(len(arrays.actions)), arrays.actions].all()
    margins = np.array([first - second for first, second in results])[arrays.games]
    assert np.array_equal(arrays.returns, np.where(arrays.players == 0, margins, -margins))
    first = next(read_records("games.jsonl"))
    assert np.array_equal(
        arrays.observations[0], State(deals=first.opening["deals"], pack="small").observe(arrays.players[0])
    )


def test_version_1_records_open():
    games = [record.replay() for record in read_records(FIXTURES / "records-1.jsonl")]
    assert [game.config.variant for game in games] == ["piquet", "piquet", "normand", "voleur", "round_table"]
    assert all(game.is_over() for game in games)


def test_a_version_2_record_takes_a_match_up_at_a_later_deal():
    (record,) = read_records(FIXTURES / "records-2.jsonl")
    game = record.replay()
    assert (record.opening["deals_played"], len(record.opening["deals"]), game.is_over()) == (4, 2, True)
    assert json.loads(Record.of(game).to_json())["piquet_record"] == 2
    assert json.loads(Record.of(State(0)).to_json())["piquet_record"] == 1
