import numpy as np
import pytest

from kinobs.logs.writing import table_writer, write_log


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_numbers_read_back_to_the_same_bits(tmp_path, real):
    random = np.random.default_rng(0)
    values = (random.normal(size=2000) * 10.0 ** random.integers(-30, 30, 2000)).astype(real)
    write_log(tmp_path / "log.csv", {"t_s": np.arange(2000.0), "x": values})
    assert np.loadtxt(tmp_path / "log.csv", real, delimiter=",", skiprows=1)[:, 1].tobytes() == values.tobytes()


def test_a_log_has_clean_times_and_empty_cells(tmp_path):
    write_log(tmp_path / "log.tsv", {"t_s": [0.2, 0.1 + 0.2], "x": [np.nan, 1.5]})
    assert (tmp_path / "log.tsv").read_text() == "t_s\tx\n0.2\t\n0.3\t1.5\n"


def test_chunks_follow_one_header(tmp_path):
    with table_writer(tmp_path / "out.csv") as write:
        write({"t_s": [1700000000.005], "status": np.uint32([3]), "x": np.float32([0.1])})
        write({"t_s": [1700000000.01], "status": np.uint32([0]), "x": np.float32([np.nan])})
    assert (tmp_path / "out.csv").read_text() == "t_s,status,x\n1700000000.005,3,0.1\n1700000000.01,0,nan\n"
