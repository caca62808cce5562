import pytest
from openpyxl import Workbook

from surefoot.core import SurefootError
from surefoot.retrieval import tables_as_csv


@pytest.mark.parametrize(
    "text, expected",
    [
        ("run,lr,note\na,1e-3,1.200\nb,.5,none\nc,2,x\n", "run,lr,note\na,1e-3,1.200\nb,.5,none\nc,2,x\n"),
        (
            "Ausgaben März\n\nWas;Preis;Anzahl\nCafé;1.234,50 €;1.200\nTee;-3,5 €;n/a\n",
            "Was,Preis (€),Anzahl\nCafé,1234.50,1200\nTee,-3.5,\n",
        ),
        (
            'name,steps,zip\n"Lee, A","67,370",01234\nBo,220,99999\n',
            'name,steps,zip\n"Lee, A",67370,01234\nBo,220,99999\n',
        ),
        ("name\tcost\tacc\na\t$5\t92%\nb\t€6\t9.5%\n", "name,cost,acc (%)\na,$5,92\nb,€6,9.5\n"),
        ("1,2.5\n3,4.5\n", "A,B\n1,2.5\n3,4.5\n"),
        ("loss\n0.5\n0.4\n", "loss\n0.5\n0.4\n"),
    ],
)
def test_a_csv_file_gets_commas_one_header_and_plain_numbers(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text, encoding="cp1252")
    assert tables_as_csv(tmp_path / "a.csv") == {"": expected}


def test_each_visible_table_of_a_workbook_is_given(tmp_path):
    book = Workbook()
    sheet = book.create_sheet("Marks")
    for row in [["Name", "Mark"], ["Ada", 1200], ["Bo", 5], [], ["Rooms"], ["Room", "Seats"], ["A", 9]]:
        sheet.append(row)
    sheet["B2"].number_format = "#,##0"
    hidden = book.create_sheet("Hidden")
    hidden.append(["secret", 1])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert tables_as_csv(tmp_path / "a.xlsx") == {
        "Marks": "Name,Mark\nAda,1200\nBo,5\n",
        "Marks 2": "Room,Seats\nA,9\n",
    }


def test_other_files_give_nothing_keys_are_withheld_and_damage_is_named(tmp_path):
    assert tables_as_csv(tmp_path / "a.md") == {}
    (tmp_path / "a.csv").write_text(f"site,token\nhub,hf_{'a' * 34}\nother,none\n")
    assert "hf_" not in tables_as_csv(tmp_path / "a.csv")[""]
    (tmp_path / "a.xlsx").write_text("no workbook")
    with pytest.raises(SurefootError, match=r"Cannot read .*a\.xlsx"):
        tables_as_csv(tmp_path / "a.xlsx")
