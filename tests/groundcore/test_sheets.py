import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundcore.corpus.sheets import MAX_BYTES, MAX_CELLS, read_sheet
from groundcore.errors import WordgroundError

CLEAN = 'item,text\n007,"red, round"\nNA,marrón\n'
ROWS = [("007", "red, round"), ("NA", "marrón")]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")

    def read(content, name="descriptions.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [(cells["item"], cells["text"]) for _, cells in read_sheet(folder / name, ["item", "text"])]

    return read


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.strip(),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        "sep=;\nitem;text\n007;red, round\nNA;marrón\n",
        '"item";"text"\n"007";"red, round"\n"NA";"marrón"\n',
        "item\ttext\n007\tred, round\nNA\tmarrón\n",
        'who, Text , ITEM\nAna, "red, round", 007\nBo, marrón, NA \n',
        '"Kitchen" study,\n\nitem,text\n,\n007,"red, round"\n\nitem,text\nNA,marrón,,\n',
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("row", [("niño", "café é"), ("€", "€"), ("€", "limón pequeña red"), ("a", "é")])
def test_short_files_are_not_taken_for_another_encoding(read, row, encoding):
    assert read(f"item,text\n{','.join(row)}\n".encode(encoding)) == [row]


@pytest.mark.parametrize(
    "text", ["${oc.env:HOME}", "=1+1", "model=bayes", "null", "TRUE", "1e3", "#3", " red ", 'a 5" nail']
)
def test_a_cell_is_only_ever_text(read, text):
    assert read(f"item,text\nmug,{text}\n") == [("mug", text)]


CELLS = st.text("ab7 ,;\t\"'\néñü€’", min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(ENCODINGS),
)
def test_what_a_csv_writer_writes_is_read_back(read, rows, delimiter, quoting, encoding):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("item", "text"), *rows])
    assert read(file.getvalue().encode(encoding)) == rows


@given(st.sampled_from([b"", b"item,text\n", b"\xff\xfe"]), st.binary(max_size=40))
def test_any_bytes_give_rows_or_a_message_with_the_name(read, start, rest):
    try:
        assert all(item or text for item, text in read(start + rest))
    except WordgroundError as error:
        assert "descriptions.csv" in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row names the columns"),
        ("object,description\nmug,red\n", "line item,text"),
        (CLEAN.encode("utf-16-le"), "save it as CSV UTF-8"),
        ("item,text,text\nmug,red,cup\n", "two columns are named text"),
        ("item,text\nmug,red, round\n", "row 2: there are more cells"),
        ('item,text\npen,thin\nmug,"red\nbowl,blue\n', "row 3: .* double quote"),
        ('item,text\nmug,"red\nbowl,"blue"\n', "row 2: .* double quote"),
        ("item,text\nmug," + "a" * 200_000, "row 2: .* limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_ambiguous_is_refused(read, content, message):
    with pytest.raises(WordgroundError, match=message):
        read(content)


def test_a_workbook_is_searched_for_the_sheet_with_the_columns(read):
    content = workbook([["Notes"]], [["Study"], [], [None, "Item", "Text"], [None, "007", "red"], [None, 12, 2.5]])
    assert read(content, "descriptions.xlsx") == [("007", "red"), ("12", "2.5")]


def test_a_damaged_workbook_is_refused(read):
    with pytest.raises(WordgroundError, match="cannot be read as a workbook"):
        read(workbook([["item", "text"]])[:900], "descriptions.xlsx")


def test_the_most_cells(read):
    stray = workbook([["item", "text"], *[[]] * 999, {6000: "stray"}])
    for content, name in [(CLEAN + "\n" * MAX_CELLS, "descriptions.csv"), (stray, "descriptions.xlsx")]:
        with pytest.raises(WordgroundError, match="limit is 5,000,000"):
            read(content, name)


def test_the_largest_file(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(WordgroundError, match="limit is 50,000,000"):
        read_sheet(tmp_path / "large.csv", ["item"])
