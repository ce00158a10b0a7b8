from fcao.core.usage import Usage
from fcao.runtime import notes
from fcao.runtime.notes import Note, Notes


def spent(tokens):
    return Note(usage=Usage(input_tokens=tokens))


def test_the_next_driver_reads_the_last_whole_note_of_each_execution(tmp_path):
    own = Notes(tmp_path)
    for request_id, tokens in (("a", 1), ("b", 2), ("c", 3), ("a", 4), ("b", 5)):
        assert own.write(request_id, spent(tokens))
        own.drop("c")
    (log,) = (tmp_path / "executions").iterdir()
    log.write_bytes(log.read_bytes()[:-9])
    assert [Notes(tmp_path).read(one) for one in "abcd"] == [spent(4), spent(2), None, None]


def test_the_log_does_not_grow_with_what_was_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(notes, "_BYTES_BETWEEN_REWRITES", 1_000)
    own = Notes(tmp_path)
    own.write("long", spent(1))
    for number in range(200):
        own.write(str(number), spent(number))
        own.drop(str(number))
    own.close()
    assert sum(file.stat().st_size for file in (tmp_path / "executions").iterdir()) < 1_500
    assert Notes(tmp_path).read("long") == spent(1)


def test_a_note_that_could_not_be_written_comes_with_the_next(tmp_path):
    own = Notes(tmp_path)
    (tmp_path / "executions").touch()
    assert not own.write("a", spent(1))
    assert Notes(tmp_path).read("a") == Note()
    (tmp_path / "executions").unlink()
    assert own.write("b", spent(2))
    assert Notes(tmp_path).read("a") == spent(1)
