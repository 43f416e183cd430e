"""Tags, grades, amounts and several targets at once, as people write them in tables."""

import csv
import io

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import phytolab as api
from phytolab.config.identity import identity
from phytolab.data.cache import digest
from phytolab.data.index.layouts import index
from phytolab.data.index.numbers import number
from phytolab.data.index.source import Source
from phytolab.data.index.typed import mapping_in, names_in
from phytolab.data.photo_set import load_photos
from phytolab.data.target import Amount, Grade, Label, Tags
from phytolab.errors import UserError


@pytest.fixture
def read(tmp_path):
    """Indexes a table with these headers, and a photo for each row, which is given as its cells."""

    def read(headers, *rows, columns=None, **keys):
        text = io.StringIO()
        lines = [[f"leaf{n}.jpg", *([row] if isinstance(row, str) else row)] for n, row in enumerate(rows)]
        csv.writer(text).writerows([["image", *headers.split(",")], *lines])
        for line in lines:
            (tmp_path / line[0]).touch()
        (tmp_path / "labels.csv").write_text(text.getvalue(), encoding="utf-8")
        return index(Source.of({"root": tmp_path, "columns": columns, **keys}))

    return read


@pytest.fixture
def folders(tmp_path):
    def folders(*names, **keys):
        for place, name in enumerate(names):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / f"{place}.jpg").touch()
        return index(Source.of({"root": tmp_path, **keys}))

    return folders


def labels(listing):
    return [entry.label for entry in listing.entries]


@pytest.mark.parametrize(
    ("headers", "rows"),
    [
        ("labels", ["rust", "scab", "scab rust", "healthy"]),
        ("labels", ["rust", "scab", "rust; Scab", "Healthy"]),
        ("labels", ["rust", "scab", "rust, scab", "none"]),
        ("labels", ['["rust"]', '["scab"]', '["scab", "rust"]', "[]"]),
        ("scab,rust", [(0, 1), (1, 0), (1, 1), (0, 0)]),
        ("scab,rust", [("", "x"), ("x", ""), ("x", "x"), ("", "")]),
        ("healthy,rust,scab", [(0, 1, 0), (0, 0, 1), (0, 1, 1), (1, 0, 0)]),
    ],
)
def test_tags_need_no_key_and_the_note_gives_the_key_for_each_reading(read, headers, rows):
    listing = read(headers, *rows)
    [target] = listing.targets
    assert (type(target), [name.lower() for name in target.classes]) in (
        (Tags, ["rust", "scab"]),
        (Tags, ["scab", "rust"]),
    )
    assert [set(label.lower().split(";")) for label in labels(listing)] == [
        {"rust"},
        {"scab"},
        {"rust", "scab"},
        {"healthy"},
    ]
    key = "labels" if headers == "labels" else f"[{headers}]"
    [note] = [note for note in listing.notes if f"data.columns.tags={key} " in note]
    assert "data.label_from=combinations" in note
    assert read(headers, *rows, columns={"tags": key}).entries == listing.entries


def test_a_row_of_zeros_is_healthy_unless_healthy_plants_have_a_column(read):
    assert labels(read("rust,scab", (1, 0), (0, 1), (0, 0))) == ["rust", "scab", "healthy"]
    assert labels(read("rust,scab", (1, 0), (0, 1), (0, 0), label_from="combinations"))[2] == "none"
    for rows in ([(1, 0), (0, 1), (0, 0)], [(1, 0), (0, 1), ("", "")]):
        listing = read("healthy,scab", *rows)
        assert (labels(listing), listing.targets.is_one_label) == (["healthy", "scab"], True)
    assert labels(read("a,b,healthy", (1, 1, 0), (0, 0, 0), (0, 0, 1))) == ["a;b", "healthy"]
    assert labels(read("a,b,Unlabeled", (1, 1, 0), (0, 0, 1), (0, 0, 0))) == ["a;b", "healthy"]


def test_a_named_label_that_lists_others_is_refused_with_both_keys(read):
    with pytest.raises(UserError, match=r"(?s)line 4 lists a, b.*columns\.tags=found.*=combinations"):
        read("found", "a", "b", "a b", columns={"label": "found"})


def test_a_table_with_several_readings_names_each_role(read):
    rows = [("a", 1, 1, 0), ("a", 2, 1, 1), ("b", 2, 0, 0), ("b", 3, 0, 1)]
    with pytest.raises(UserError, match=r"(?s)label=stress.*grade=HEADER.*tags=\[miner,rust\]"):
        read("stress,severity,miner,rust", *rows)


def test_an_empty_cell_leaves_a_photo_out_of_that_target_alone(read):
    listing = read(
        "stress,severity,area,miner,rust,farm",
        ("rust", "2.0", "12,5", 0, 1, "São João"),
        ("", "10", "3 %", 1, 1, "b"),
        ("miner", "NA", "", 0, 0, "b"),
        ("miner", "2", "0", "", "", ""),
        ("", "", "", "", "", "b"),
        columns={
            "label": "stress",
            "grade": "severity",
            "amount": "area",
            "tags": ["rust", "miner"],
            "site": "farm",
        },
    )
    assert listing.targets.each == (
        Label(("miner", "rust"), "stress"),
        Grade(("2", "10"), "severity"),
        Amount((), "area"),
        Tags(("miner", "rust"), "tags"),
    )
    assert [(*entry.truths, entry.site) for entry in listing.entries] == [
        ("rust", "2", "12.5", "rust", "São João"),
        ("", "10", "3", "miner;rust", "b"),
        ("miner", "", "", "healthy", "b"),
        ("miner", "2", "0", "", ""),
    ]
    assert labels(listing)[2] == "stress: miner, tags: healthy"


def test_a_list_of_labels_is_a_target_each_and_a_list_of_tags_is_one(read):
    rows = [("bean", "rust", "scab"), ("pea", "scab", "")]
    assert [t.name for t in read("crop,a,b", *rows, columns={"label": ["crop", "a"]}).targets] == [
        "crop",
        "a",
    ]
    assert labels(read("crop,a,b", *rows, columns={"tags": ["a", "b"]})) == ["rust;scab", "scab"]


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["12.5", "12,5", "12 %", "12\u00a0%", "\u22123", "1e-2", ".5"], "12.5 12.5 12 12 -3 0.01 0.5"),
        (["1,234", "0.5", "1,234,567", "1,234.5"], "1234 0.5 1234567 1234.5"),
        (["1.234", "0,5", "1.234,5", "1 234,5"], "1234 0.5 1234.5 1234.5"),
        (["1,234", "0,125"], "1.234 0.125"),
        (["1.234", "7"], "1.234 7"),
    ],
)
def test_amounts_are_read_as_people_save_them(read, cells, amounts):
    assert labels(read("area", *cells, columns={"amount": "area"})) == amounts.split()


@given(st.floats(-1e14, 1e14))
def test_any_number_survives_either_decimal_mark(value):
    assert float(number(repr(value))) == float(number(repr(value).replace(".", ","))) == value


def test_a_workbooks_percentage_is_the_number_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "area"], ["a.jpg", 0.07], ["b.jpg", 1]):
        book.active.append(row)
        (tmp_path / row[0]).touch()
        book.active.cell(book.active.max_row, 2).number_format = "0.0%"
    book.save(tmp_path / "labels.xlsx")
    assert labels(index(Source.of({"root": tmp_path, "columns": {"amount": "area"}}))) == ["7", "100"]


def test_words_are_ordered_as_given_and_keep_the_gaps_between_them(read, folders):
    order = ["nil", "none", "low", "medium", "high", "dead"]
    listing = read("s", "High", "none", "low", columns={"grade": "s"}, grades=order)
    assert (listing.targets.each[0].classes, labels(listing)[0]) == (tuple(order[1:5]), "high")


def test_class_folders_become_grades_by_an_order(folders):
    assert folders("high", "low", grades="low,high").targets.each == (Grade(("low", "high"), "grade"),)


@pytest.mark.parametrize(
    ("cells", "keys", "message"),
    [
        *(
            ([cell], {"columns": {"amount": "a"}}, "line 2: .* not a finite")
            for cell in ("NaN", "inf", "1e99")
        ),
        (["<5"], {"columns": {"amount": "a"}}, "line 2: '<5' under 'a'"),
        (
            ["rust;scab", "healthy"],
            {"columns": {"tags": "a"}, "classes": {"healthy": "fine"}},
            "stands for no tag",
        ),
        (["low", "2"], {"columns": {"grade": "a"}}, r"not all numbers.*data\.grades="),
        (["low", "hgih"], {"columns": {"grade": "a"}, "grades": ["low", "high"]}, "Did you mean high"),
        (["low"], {"columns": {"grade": "a"}, "grades": ["low", "Low"]}, "twice"),
        (map(str, range(51)), {"columns": {"grade": "a"}}, r"data\.columns\.amount"),
        (["1"], {"columns": {"amount": "a"}, "grades": ["low"]}, r"data\.columns\.grade=HEADER"),
        (["1"], {"columns": {"grade": "a", "amount": "a"}}, "named twice"),
        (["1"], {"columns": {"grade": "a"}, "label_from": "combinations"}, "none is named"),
        (["1"], {"columns": {"site": ["a", "b"]}}, "one column"),
        (["1"], {"columns": {"tag": "a"}}, "Did you mean tags"),
        ([("1", "a")], {"columns": {"grade": "a", "tags": "b"}}, "both have the column predicted_a"),
        ([("x", "a_x")], {"columns": {"label": "a", "tags": "b"}}, "both have the column p_a_x"),
        (["rust"], {"columns": {"label": "a"}, "classes": {"rsut": "x"}}, "no class 'rsut'.*mean rust"),
        (["rust"], {"columns": {"label": "a"}, "display_names": {"rst": "x"}}, "display_names: there is no"),
        (["x", "y"], {"columns": {"label": "a"}, "display_names": {"x": "y"}}, "two classes as 'y'"),
        (["rust"], {"columns": {"label": "a"}, "classes": {"rust": None}}, "every photo"),
        (["rust"], {"columns": {"tags": "a"}, "classes": {"rust": "a;b"}}, "cannot be the name"),
    ],
)
def test_a_faulty_target_is_refused_with_its_cause(read, cells, keys, message):
    with pytest.raises(UserError, match=message):
        read("a,b", *cells, **keys)


def test_folders_are_renamed_merged_and_left_out(folders):
    listing = folders(
        *("Leaf_Rust", "a", "b", "junk", "old rust", "scab"),
        classes={"leaf rust": "rust", "old rust": "Rust", "junk": None, "a": "b", "b": "a"},
        display_names={"Scab": "Apple scab"},
    )
    assert labels(listing) == ["rust", "b", "a", "rust", "scab"]
    assert listing.targets.each == (Label(("a", "b", "rust", "scab"), "", {"scab": "Apple scab"}),)
    assert listing.notes == ("Left out, as data.classes says: 1 photo of 'junk'.",)


def test_one_mapping_serves_every_target_and_makes_no_sick_leaf_healthy(read):
    listing = read(
        "stress,severity,miner,phoma,rust",
        ("miner", 4, 1, 1, 0),
        ("phoma", 3, 0, 1, 0),
        ("rust", 1, 0, 0, 1),
        columns={"label": "stress", "grade": "severity", "tags": ["miner", "phoma", "rust"]},
        classes={"miner": "leaf miner", "phoma": None, 4: 3, "rust": "healthy"},
        display_names={3: "high", "healthy": "Sound"},
    )
    assert [entry.truths for entry in listing.entries] == [
        ("leaf miner", "3", "leaf miner"),
        ("", "3", ""),
        ("healthy", "1", "healthy"),
    ]
    assert listing.targets.each[1:] == (
        Grade(("1", "3"), "severity", {"3": "high"}),
        Tags(("leaf miner",), "tags", {"healthy": "Sound"}),
    )


def test_lists_and_mappings_are_text_however_they_are_typed():
    assert names_in("[no, 01 ,'a, b',são]") == ("no", "01", "a, b", "são")
    assert mapping_in("{Leaf Rust: ferrugem são,0:no, 'a: b': 'null', junk: null}", "key") == {
        "Leaf Rust": "ferrugem são",
        "0": "no",
        "a: b": "null",
        "junk": None,
    }
    for typed in ("a:b", "{a}", "{a: }", "{a: b, c}", "{a: b, a: c}"):
        with pytest.raises(UserError, match="key"):
            mapping_in(typed, "key")


def test_the_keys_reach_the_config_as_typed_and_only_display_names_keep_its_identity(phytolab):
    def config(*keys):
        return yaml.safe_load(phytolab("fit", "--show-config", *keys).output)

    data = config("data.columns.tags=[a b,são]", "data.grades=[0,no]", "data.classes={é 1.5: ${x}}")["data"]
    assert (data["columns"]["tags"], data["grades"]) == (["a b", "são"], ["0", "no"])
    assert data["classes"] == {"é 1.5": "${x}"}
    plain = identity(config())
    assert identity(config("data.display_names={a: b}")) == plain != identity(config("data.classes={a:null}"))
    assert 'data.classes="{' in phytolab("fit", "data.classes.a=b", fails=True).output


def test_the_photo_table_has_each_truth(trial):
    columns = {
        "label": "stress",
        "grade": "severity",
        "amount": "percent",
        "tags": ["mosaic", "powdery_mildew"],
    }
    photos = load_photos(Source.of({"root": trial.root, "columns": columns, "grades": "none,low,high"}))
    assert photos.targets == trial.targets
    assert photos.targets.truth(photos.table) == pytest.approx(trial.targets.truth(trial.table), nan_ok=True)


def test_one_label_keeps_its_fingerprint_whatever_it_is_shown_as(leaves):
    photos = load_photos(Source(leaves, display_names={"rust": "Rust"}))
    rows = zip(photos.table["path"], photos.table["label"], photos.survey.facts["digest"], strict=True)
    assert photos.fingerprint == digest([(path, label, None, None, None, own) for path, label, own in rows])


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"amount": "a"}, "'a' is '1' for every photo"), ({"tags": ["a", "b"]}, "Every photo has the tag 'a'")],
)
def test_a_target_with_one_value_is_refused_for_training_and_found_by_the_audit(
    trial, tmp_path, capsys, columns, message
):
    table = tmp_path / "labels.csv"
    table.write_text("image,a,b\n" + "".join(f"leaf_00{n}.jpg,1,{n % 2}\n" for n in range(4)))
    with pytest.raises(UserError, match=message):
        load_photos(Source.of({"root": trial.root, "labels": table, "columns": columns}))
    api.audit(trial.root, out=tmp_path / "audit", labels=table, columns=columns)
    assert message in " ".join(capsys.readouterr().out.split())


def test_a_comma_in_one_cell_makes_no_tag_of_a_list_in_another(read):
    listing = read("labels", "scab", "rust", "scab rust", "scab, rust")

    assert labels(listing) == ["scab", "rust", "rust;scab", "rust;scab"]


@pytest.mark.parametrize(("plain", "doubtful"), [("scab rust", "scab complex"), ("scab;rust", "scab rust")])
def test_a_tag_that_may_be_a_list_is_named(read, plain, doubtful):
    listing = read("labels", "scab", "rust", "leaf miner", plain, doubtful)

    assert labels(listing)[2:] == ["leaf miner", "rust;scab", doubtful]
    assert f"Took '{doubtful}' as one tag." in " ".join(listing.notes)


@pytest.mark.parametrize(
    ("headers", "rows"),
    [
        ("labels", ["rust", "scab", "rust scab", "NA", "N/A"]),
        ("rust,scab", [("1", "0"), ("0", "1"), ("1", "1"), ("NA", "NA"), ("1", "NA")]),
        ("first,second", [("rust", "NA"), ("scab", "NA"), ("rust", "scab"), ("NA", "NA")]),
    ],
)
def test_na_is_no_tag(read, headers, rows):
    listing = read(headers, *rows[:3] * 4, *rows[3:], columns={"tags": headers.split(",")})

    assert sorted(labels(listing)) == sorted(["rust", "scab", "rust;scab"] * 4)


def test_a_score_for_each_condition_is_not_taken_for_tags(read):
    with pytest.raises(UserError, match=r"data.columns.grade=\[rust,scab\]"):
        read("rust,scab", ("2", "0"), ("3", "1"), ("0", "4"), columns={"tags": ["rust", "scab"]})


def test_a_row_of_zeros_among_single_ticks_comes_with_the_keys_that_leave_it_out(read):
    table = "rust,scab", ("1", "0"), ("0", "1"), ("0", "0")
    listing = read(*table, label_from="combinations", classes="{none: null}")

    assert 'data.classes="{none: null}"' in " ".join(read(*table).notes)
    assert listing.targets.is_one_label
    assert labels(listing) == ["rust", "scab"]
