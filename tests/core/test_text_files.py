import pytest

from aeslab.textfile import read_text

TEXTS = [
    "t;P [µW];T [°C]\n1;2;3\n2;3;4\n",
    "µW\nTime;Voltage (V)\n0;5\n",
    'library = "/home/josé/ñ/libmine.so"\n',
    "# Büro – 20 €\nseed = 7\n",
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_character_of_a_short_file_survives(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", 1000) == text


def test_valid_utf8_wins_over_a_likelier_code_page(tmp_path):
    text = "Δt [s],P [μW]\n0,5.0\n1,5.1\n"
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file", 1000) == text


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk", "cp1251"])
def test_another_code_page_keeps_its_units_and_numbers(tmp_path, encoding):
    rows = "".join(f"{second},5.25\n" for second in range(100))
    (tmp_path / "file").write_bytes(f"Время [s],Мощность [W]\n{rows}".encode(encoding))
    assert read_text(tmp_path / "file", 10_000).endswith(f" [W]\n{rows}")
