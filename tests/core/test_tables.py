import pytest
from hypothesis import given
from hypothesis import strategies as st

from sertk.core.errors import UserError
from sertk.core.files import read_text
from sertk.core.tables import parse_keyed_lines, read_table, write_table

CLEAN = [{"file_name": "a, b.wav", "label": "NA"}, {"file_name": "007.wav", "label": "no"}]


@pytest.mark.parametrize(
    "text",
    [
        'file_name,label\n"a, b.wav",NA\n007.wav,no\n',
        "\ufefffile_name;label\r\na, b.wav;NA\r\n;\r\n007.wav;no",
        "My calls, 2026\n\n File Name \tLABEL\n a, b.wav \t NA\n\n007.wav\tno\t\t\n",
        'sep=,\rlabel, "file_name"\rNA, "a, b.wav" \rno,007.wav\r',
    ],
)
def test_tables_as_people_save_them_read_alike(text, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert [row.cells for row in read_table(tmp_path / "t.csv", "file_name")] == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,label\na,b\n", "no header line with a 'file_name'"),
        (b"file_name,label\na, b.wav,sad\n", ":2: 3 cells under 2 columns"),
        (b'file_name,label\na,"sad\nb,sad\n', ":2: cannot read this row"),
        (b"file_name,label,Label\n", "two columns are named 'label'"),
        ("file_name,label\na,高兴\n".encode("gbk"), "--encoding"),
        ("file_name,label\n".encode("utf-16"), "--encoding"),
        ("file_name,label\n".encode("utf-16-le"), "UTF-16.*--encoding"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        read_table(tmp_path / "t.csv", "file_name", "utf-8")


def test_a_named_encoding_is_used(tmp_path):
    (tmp_path / "t.csv").write_bytes("file_name,label\na,高兴\n".encode("gbk"))
    assert read_table(tmp_path / "t.csv", "file_name", "gbk")[0]["label"] == "高兴"


def test_a_formula_is_written_as_text(tmp_path):
    write_table(tmp_path / "t.tsv", ["id", "@x"], [["=1+1", "-1.5"]])
    assert (tmp_path / "t.tsv").read_text() == "id\t'@x\n'=1+1\t-1.5\n"


cells = st.text("ab=+-@'\"\t,; 1情\n", max_size=8).map(str.strip)


@given(st.lists(st.tuples(cells, cells), max_size=5), st.sampled_from(["t.csv", "t.tsv"]))
def test_what_is_written_reads_back(tmp_path_factory, rows, name):
    path = tmp_path_factory.mktemp("table") / name
    write_table(path, ["id", "text"], rows)
    assert [(row["id"], row["text"]) for row in read_table(path, "id")] == list(filter(any, rows))


@given(st.text("id,;\t|\"' \n\r\ufeff=", max_size=30))
def test_any_table_gives_rows_or_a_named_fault(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(f"id{text}".encode())
    try:
        outcome = all("id" in row.cells for row in read_table(path, "id"))
    except UserError as error:
        outcome = str(error).startswith(str(path))
    assert outcome


@given(
    st.dictionaries(st.text("a7情=", min_size=1), st.text("a\t 情").map(str.strip), max_size=4),
    st.sampled_from([" ", "\t", " \t "]),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n", "\n\ufeff"]),
)
def test_keyed_lines_read_alike_however_they_were_saved(tmp_path_factory, table, gap, end):
    path = tmp_path_factory.getbasetemp() / "text"
    path.write_bytes(
        end.join(key + gap + value for key, value in table.items()).encode("utf-8-sig")
    )
    assert parse_keyed_lines(read_text(path), path) == table


def test_keyed_lines_split_at_a_space_or_tab_and_refuse_repeats():
    assert parse_keyed_lines("a\tx y \n\n b  z\nc", "f") == {"a": "x y", "b": "z", "c": ""}
    with pytest.raises(UserError, match="f:2: the key 'a' is given twice"):
        parse_keyed_lines("a 1\na 2", "f")
