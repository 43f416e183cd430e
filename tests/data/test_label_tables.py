"""Label tables as people and spreadsheets write them."""

import csv
import io
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.data.index import layouts, sheets
from phytolab.data.index.listing import Entry, class_key
from phytolab.data.index.source import Source
from phytolab.errors import UserError
from phytolab.output.files import write_csv

PHOTOS = [f"images/Train_{number}.jpg" for number in range(4)]
LABELS = ["healthy", "leaf rust", "healthy", "leaf rust"]
CLEAN = tuple(map(Entry, PHOTOS, LABELS))


def table(header, row, end="\n"):
    """A row per photo. In `row`, {n} is its number, {label} its class, {odd} and {even} a 1 or a 0."""
    rows = [row.format(n=n, label=label, odd=n % 2, even=1 - n % 2) for n, label in enumerate(LABELS)]
    return end.join([header, *rows] if header else rows) + end


def make(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def index(root, labels=None, **keys):
    return layouts.index(Source.of({"root": root, "labels": labels, **keys}))


@pytest.fixture
def read(tmp_path):
    def read(content, photos=PHOTOS, name="labels.csv", **columns):
        root = make(tmp_path / "set", photos)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return index(root, root / name, columns=columns)

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


FORMS = {
    "paths": table("path,label", "images/Train_{n}.jpg,{label}"),
    "ids": table("image_id,label", "Train_{n},{label}"),
    "any headers, any order": table("Krankheit,Foto", "{label},train_{n}.JPG"),
    "no header": table("", "Train_{n}.jpg,{label}"),
    "backslashes": table("file_name,label", r".\images\Train_{n}.jpg,{label}"),
    "another computer's paths": table("file_name,label", r"C:\Users\me\leaves\Train_{n}.jpg,{label}"),
    "BOM, semicolons, CRLF": "\ufeff" + table("Image;Label", "Train_{n};{label}", "\r\n"),
    "tabs": table("a\tb", "Train_{n}\t{label}"),
    "bars": table("a|b", "Train_{n}|{label}"),
    "spaces": table("", 'Train_{n}.jpg "{label}"'),
    "old Mac line ends": table("a,b", "Train_{n},{label}", "\r"),
    "separator hint": "sep=;\n" + table("a;b", "Train_{n};{label}"),
    "title and empty rows": "Survey, north field\n,\n\n" + table("a,b", "Train_{n},{label}\n,"),
    "stray spaces and columns": table(" PATH , Label ,,", " Train_{n}.jpg ,\u00a0{label} ,,"),
    "an id beside the file name": table("id,file,disease", "Train_{n},Train_{n}.jpg,{label}"),
    "two tables joined": table("path,label", "Train_{n},{label}") * 2,
    "one column per class": table("image_id,healthy,leaf rust", "Train_{n},{even},{odd}"),
    "the same with spaces": table("filename, healthy, leaf rust, scab", "Train_{n}.jpg, {even}, {odd}, 0"),
    "the same with decimals": table("image_id;healthy;leaf rust", "Train_{n};{even},0;{odd}.00"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_each_form_reads_as_the_clean_table(read, content):
    listing = read(content)
    assert (listing.entries, listing.notes) == (CLEAN, ())


@pytest.mark.parametrize(
    ("content", "unused"),
    [
        (table(",photo,disease,crop", "{n},Train_{n},{label},bean"), "'column 1', 'crop'"),
        (table("image_id,label,variety", "Train_{n},{label},v{odd}"), "'variety'"),
        (table("id,site,healthy,leaf rust", "Train_{n},s{odd},{even},{odd}"), "'site'"),
        (table("score;class;file", "0,{n};{label};images/Train_{n}.jpg"), "'score'"),
    ],
)
def test_other_columns_are_passed_over_and_named(read, content, unused):
    listing = read(content)
    assert listing.entries == CLEAN
    assert listing.notes[0].endswith(f"did not use {unused}.")


def test_two_readings_name_the_key_that_settles_them(read):
    content = table("photo,crop,Disease name", "Train_{n},{{}},{label}").format("bean", "bean", "pea", "pea")
    with pytest.raises(UserError, match=r"data\.columns\.label=crop or data\.columns\.label=3"):
        read(content)
    assert read(content, label="3").entries == read(content, label="disease_name").entries == CLEAN
    with pytest.raises(UserError, match="Did you mean crop"):
        read(content, label="corp")


def test_two_columns_of_different_photos_name_the_key_that_settles_them(read):
    content = table("leaf,mask,label", "Train_{n},Mask_{n},{label}")
    photos = [*PHOTOS, *(f"masks/Mask_{n}.png" for n in range(4))]
    with pytest.raises(UserError, match=r"data\.columns\.path=leaf"):
        read(content, photos)
    assert read(content, photos, path="leaf").entries == CLEAN


def test_numeric_labels_are_not_taken_for_numbered_photos(read):
    listing = read(table("id,label", "{n},{odd}"), [f"{n}.jpg" for n in range(4)])
    assert [entry.label for entry in listing.entries] == ["0", "1", "0", "1"]


def test_labels_stay_text(read):
    listing = read("path,label\nTrain_0,NA\nTrain_1,None\nTrain_2,01\nTrain_3,1\n")
    assert [entry.label for entry in listing.entries] == ["NA", "None", "01", "1"]


def test_groups_and_folds_are_kept_as_given(read):
    listing = read(
        "path,label,Group ID,kfold\nTrain_0,a,07,1\nTrain_1,b,07,2.0\nTrain_2,a,,Fold 2\nTrain_3,b,7,1"
    )
    assert [(e.group, e.fold) for e in listing.entries] == [("07", 1), ("07", 2), (PHOTOS[2], 2), ("7", 1)]
    assert listing.notes == ("labels.csv has no fold 0, so fold=0 holds out its fold 2.",)


@pytest.mark.parametrize(
    ("header", "values", "parts"),
    [
        ("split", "Train train VALID test", "train train val test"),
        ("data set", "training validation test test", "train val test test"),
        ("split", "train train field field", "train train test test"),
        ("role", "train train val val", "train train test test"),
    ],
)
def test_a_split_is_known_by_its_header_or_its_values(read, header, values, parts):
    listing = read(table(f"photo,disease,{header}", "Train_{n},{label},{{}}").format(*values.split()))
    assert [entry.split for entry in listing.entries] == parts.split()


def test_folds_may_have_names(read):
    listing = read("path,label,fold\nTrain_0,a,north\nTrain_1,b,river\nTrain_2,a,7\n")
    assert [entry.fold for entry in listing.entries] == ["north", "river", "7"]


def test_a_split_goes_before_folds_unless_the_folds_are_named(read):
    content = "path,label,fold,split\nTrain_0,a,0,train\nTrain_1,b,1,test\n"
    assert [(e.fold, e.split) for e in read(content).entries] == [(None, "train"), (None, "test")]
    assert [(e.fold, e.split) for e in read(content, fold="fold").entries] == [(0, None), (1, None)]


def test_what_is_left_out_is_named(read):
    listing = read("Foto,Befund\nTrain_8,a\nTrain_9.jpg,c\nTrain_0,a\nTrain_1,\nTrain_2,#N/A\n")
    assert listing.entries == (Entry(PHOTOS[0], "a"),)
    assert listing.notes == (
        "Left out rows with no photo in labels.csv: 'Train_8' (line 2), 'Train_9.jpg' (line 3).",
        "Left out rows with no label in labels.csv: line 5, line 6.",
        "Left out photos with no row in labels.csv: images/Train_3.jpg.",
    )


def test_a_row_of_totals_does_not_spoil_one_column_per_class(read):
    assert read(FORMS["one column per class"] + "Total,2,2\n").entries == CLEAN


def test_a_missing_photo_is_not_replaced_by_its_namesake_in_another_folder(read):
    listing = read("path,label\nb/1.jpg,b\nb/2.jpg,b\n", ["a/1.jpg", "b/2.jpg"])
    assert listing.entries == (Entry("b/2.jpg", "b"),)


def test_namesakes_are_told_apart_by_the_row_or_the_table_or_else_refused(read):
    photos = ["train_images/a/1.jpg", "train_images/b/1.jpg", "test_images/a/1.jpg"]
    assert [e.path for e in read("id,label\n1,a\n1,b", photos, "train.csv").entries] == photos[:2]
    assert [e.path for e in read("id,label\n1,a", photos, "test_images/metadata.csv").entries] == photos[2:]
    with pytest.raises(UserError, match=r"line 2: '1' could be test_images/a/1\.jpg, train_images/a/1\.jpg"):
        read("id,label\n1,a", photos)


def test_accents_match_however_they_are_composed(read):
    photo = unicodedata.normalize("NFD", "café 1.jpg")
    assert read("path,label\ncafé 1.jpg,a", [photo]).entries == (Entry(photo, "a"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,a,b\n" + "Train_0,1,0\n" * 9 + "Train_1,0,?\n", "line 11: '\\?' under 'b' is not 0 or 1"),
        ("path,label\nTrain_0,a\nTrain_0.jpg,b\n", "lines 2 and 3 give .* the labels 'a' and 'b'"),
        ("path,label,fold\nTrain_0,a,0\nTrain_1,b,\n", "line 3: the fold is ''"),
        ("path,label,fold\nTrain_0,a,0\nTrain_1,b,one\n", "line 3: the fold is 'one'"),
        ("path,label,fold\nTrain_0,a,north\nTrain_1,b,\n", "line 3: the fold is ''"),
        (
            "path,label,split\nTrain_0,a,train\nTrain_1,b,test\nTrain_2,b,tset\n",
            "line 4: the split is 'tset'",
        ),
        ("path,label\nTrain_0,rust\nTrain_1,blight, early\n", "line 3 has more cells than the header"),
        ('path,label\nTrain_0,a\nTrain_1,"b\nTrain_2,c\n', "line 3.*quotation marks"),
        (bytes(range(256)), "is not text"),
        ("path,label\nIMG_0,a\n", r"No row .* names a photo.*IMG_0.*Train_0"),
        ("path,label\nTrain_0,\n", "has no labels"),
        ("", "empty"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_workbook_is_read_from_the_sheet_that_names_photos(read):
    rows = [
        ["Survey 2024"],
        [],
        ["Image", "Label"],
        *([f"Train_{n} ", label] for n, label in enumerate(LABELS)),
    ]
    assert read(saved(workbook(about=[["by", "us"]], data=rows)), name="labels.XLSX").entries == CLEAN
    with pytest.raises(UserError, match="several sheets: one, two"):
        read(saved(workbook(one=rows, two=rows)), name="labels.xlsx")


def test_an_opendocument_sheet_is_read(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = "".join(f"<table:table-row>{cell(e.path)}{cell(e.label)}</table:table-row>" for e in CLEAN)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<document><table:table table:name="a">{rows}</table:table></document>')
    assert read(buffer.getvalue(), name="labels.ods").entries == CLEAN


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ("sã", "LESÃO")),
        ("utf-8", ("✓", "piña")),
        ("utf-8-sig", ("锈病", "гниль")),
        ("utf-16", ("é", "ß")),
    ],
)
def test_short_accented_labels_beside_numbers_stay_whole(read, encoding, names):
    rows = [(f"{100 + n}.jpg", names[n // 6]) for n in range(12)]
    content = "".join(f"{path[:-4]};{label}\r\n" for path, label in rows).encode(encoding)
    assert read(content, [path for path, _ in rows]).entries == tuple(Entry(*row) for row in rows)


def test_numbers_in_a_workbook_read_as_they_are_shown(read):
    book = workbook(data=[["id", "label"], [7, 2.0], [8, "01"]])
    book["data"]["A2"].number_format = "000"
    listing = read(saved(book), ["007.jpg", "8.jpg"], "labels.xlsx")
    assert listing.entries == (Entry("007.jpg", "2"), Entry("8.jpg", "01"))


@pytest.mark.parametrize(("name", "message"), [("a.json", "Save it as CSV"), ("a.xlsx", "as a workbook")])
def test_other_files_say_how_to_save_the_table(read, name, message):
    with pytest.raises(UserError, match=message):
        read(b"\xd0\xcf\x11\xe0", name=name)


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(UserError, match=r"no label table .*absent\.csv"):
        index(make(tmp_path, PHOTOS), tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MAX_TABLE_BYTES", "MAX_CELLS"])
def test_limits_are_refused(read, monkeypatch, limit):
    monkeypatch.setattr(sheets, limit, 9)
    with pytest.raises(UserError, match="above the limit"):
        read(FORMS["ids"])


def test_our_own_tables_read_back_with_formula_like_names_intact(tmp_path):
    entries = (
        Entry("-a/@1.jpg", "=1+1", "-3", split="train"),
        Entry("b/2.jpg", '<b>&"é', "+4", split="test"),
    )
    root = make(tmp_path / "set", [entry.path for entry in entries])
    rows = [(entry.path, entry.label, entry.group, entry.split) for entry in entries]
    write_csv(tmp_path / "split.csv", ["path", "label", "group", "role"], rows)
    assert index(root, tmp_path / "split.csv").entries == entries


words = st.from_regex(r"""[a-c0é"<][a-c1 ,;|"']{0,5}[a-c1"]""", fullmatch=True).filter(
    lambda w: "  " not in w
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    labels=st.lists(words, min_size=4, max_size=4, unique_by=class_key),
    separator=st.sampled_from(",;\t|"),
    header=st.sampled_from([[], [["path", "label"]], [["Bild", "Befund"]]]),
    step=st.sampled_from([1, -1]),
    order=st.randoms(),
)
def test_any_labels_survive_any_separator_and_order(labels, separator, header, step, order):
    rows = order.sample(list(zip(PHOTOS, labels, strict=True)), 4)
    with tempfile.TemporaryDirectory() as folder:
        root = make(Path(folder), PHOTOS)
        with (root / "labels.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(row[::step] for row in [*header, *rows])
        assert index(root, root / "labels.csv").entries == tuple(map(Entry, PHOTOS, labels))
