"""Tables as people save and type them. All texts here are model-written."""

import csv
import gzip
import io
import json
import sys
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minicaps.data.reading import read_corpus
from minicaps.errors import MinicapsError

ENGLISH = [
    (label, f"{subject} {rest}")
    for subject in ("that one", "the café’s other film", "her first book", "this new record")
    for label, rest in (("good", "was a joy from start to end"), ("bad", "went on for far too long"))
]
CHINESE = [
    (label, subject + rest)
    for subject in ("這部電影", "那本小說", "他的新歌", "昨天的演出")
    for label, rest in (("好評", "讓人看得非常開心"), ("差評", "實在沒有什麼意思"))
]
TEXTS = [text for _, text in ENGLISH]


def lines(template, rows=ENGLISH, end="\n"):
    return "".join(template.format(l=label, t=text, i=i) + end for i, (label, text) in enumerate(rows))


def read(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(path, **options)


def pairs(corpus):
    return list(zip(corpus.labels, corpus.texts, strict=True))


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


FRAME = pd.DataFrame(ENGLISH, columns=["label", "text"])
NAMED_ROWS = FRAME.set_axis(list("abcdefgh")).set_axis(["verdict", "remark"], axis=1)
FORMS = {
    **{
        f"pandas' {x}": FRAME.to_json(orient=x)
        for x in ("columns", "index", "records", "split", "table", "values")
    },
    **{f"pandas' {x}, unknown names": NAMED_ROWS.to_json(orient=x, indent=1) for x in ("columns", "index")},
    "pandas' list": json.dumps(FRAME.to_dict("list")),
    "Parquet": FRAME.to_parquet(),
    "title beside a body": "Title,Review Text,Rating\n" + lines("Film {i} again,{t},{l}"),
    "title beside unknown name": "headline,story,label\n" + lines("Film {i} again,{t},{l}"),
    "title beside a class name": "title,label,label_text\n" + lines("{t},{l},{l}"),
    "title alone": "id,title,label\n" + lines("{i},{t},{l}"),
    "fastText, with a comma": lines("__label__{l} , {t}"),
    "commas": "label,text\n" + lines("{l},{t}"),
    "label last": "Review;Sentiment\r\n" + lines("{t};{l}", end="\r\n"),
    "no header": lines("{t}\t{l}").strip(),
    "no header, ids": lines("{i},{l},{t}"),
    "long ids": lines("https://example.org/some/very/long/address/of/the/page/{i},{t},{l}"),
    "old Mac line ends": "LABEL|TEXT\r" + lines("{l}|{t}", end="\r"),
    "unknown names": "Verdict,Remark\n" + lines("{l},{t}"),
    "pandas' numbers": ",0,1\n" + lines("{i},{l},{t}"),
    "title and blank rows": "Survey, first round\n\n,\nlabel,text\n" + lines("{l},{t}\n,"),
    "title above unknown names": "Survey\nVerdict,Remark\n" + lines("{l},{t}"),
    "Excel's separator line": "sep=;\nlabel;text\n" + lines("{l};{t}"),
    "totals": "label,text\n" + lines("{l},{t}") + "Total,8\n",
    "two files joined": "".join(
        "\ufefflabel,text\n" + lines("{l},{t}", r) for r in (ENGLISH[:3], ENGLISH[3:])
    ),
    "padding": '"label", "text"\n' + lines('"{l} ", "{t}"'),
    "trailing separators": "text,label\n" + lines("{t},{l},,"),
    "empty columns": ",label,text,,\n" + lines(",{l},{t},,"),
    "label beats rating": "rating,label,text\n" + lines("{i},{l},{t}"),
    "fastText": lines("__label__{l} {t}"),
    "fastText, label last": lines("{t}\t__label__{l}"),
    "JSON Lines": lines('{{"id": {i}, "Sentence": "{t}", "label": ["{l}"]}}'),
    "JSON, nested": lines('{{"text": "{t}", "meta": {{"verdict": "{l}"}}}}'),
    "JSON lists": lines('["{t}", "{l}"]'),
    "JSON array": json.dumps([{"text": text, "label": label} for label, text in ENGLISH], indent=2),
    "gzip": gzip.compress(lines("{l}\t{t}").encode()),
    "NUL padding": lines("{l}\t{t}").encode("cp1252") + bytes(500),
    "workbook": workbook([("Survey",), (), (None, "类别", "内容"), *((None, *row) for row in ENGLISH)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form):
    assert pairs(read(FORMS[form])) == ENGLISH


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [(name, CHINESE) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030", "cp950")]
    + [("cp1252", ENGLISH)],
)
def test_encodings_are_found_and_reported(encoding, rows):
    corpus = read(lines("{l},{t}", rows).encode(encoding))
    assert pairs(corpus) == rows
    assert encoding in corpus.notes()[0]


@pytest.mark.parametrize("encoding", ["gbk", "big5"])
def test_a_little_chinese_among_much_english(encoding):
    rows = ENGLISH[:2] * 200 + CHINESE[:2]
    assert pairs(read(lines("{l},{t}", rows).encode(encoding))) == rows
    rows = [({"good": "喜歡", "bad": "失望"}[label], text) for label, text in ENGLISH[:2] * 20]
    assert pairs(read(lines("{l},{t}", rows).encode(encoding))) == rows


@pytest.mark.parametrize(
    ("encoding", "sentences"),
    [
        ("cp949", ["이 영화는 처음부터 끝까지 좋았다", "배우들의 연기가 아쉬웠다"]),
        ("cp932", ["この映画は最後まで楽しかった", "話が長すぎて眠くなりました"]),
        ("euc_jp", ["この映画は最後まで楽しかった", "話が長すぎて眠くなりました"]),
        ("cp1251", ["Этот фильм мне очень понравился", "Книга оказалась слишком длинной"]),
        ("cp1250", ["Ten příběh byl opravdu skvělý", "Książka była zbyt długa"]),
        ("cp950", ["這部電影讓人非常開心", "門票要五十€"]),
        ("cp1250", ["Ova je knjiga odlična", "Večera će biti još bolja"]),
        *(("cp1252", [*["plain words only"] * 20, x]) for x in ("good – very", "a café", "wait…", "€ 9")),
        *(("cp1252", [x] * 100) for x in ("it cost £5", "20° C", "½ price")),
    ],
)
def test_files_as_windows_saves_them(encoding, sentences):
    rows = [("ab"[n % 2], text) for n, text in enumerate(sentences * 3)]
    assert pairs(read(("label,text\n" + lines("{l},{t}", rows)).encode(encoding))) == rows


def test_the_euro_and_a_damaged_line_in_gbk():
    whole = lines("{l},{t}", CHINESE * 20).encode("gbk")
    assert read(b"x,50\x80\n" + whole).texts == ["50€"] + [text for _, text in CHINESE * 20]
    with pytest.raises(MinicapsError, match="line 161 is not valid gb18030"):
        read(whole + b"x,\xba\n" + whole)


def test_gbk_that_begins_with_full_width_signs():
    rows = [
        ("好評", f"{field}＊　：") for field in ("姓名", "性别", "年龄", "职业", "手机")
    ] * 4 + CHINESE * 20
    assert pairs(read(lines("{l},{t}", rows).encode("gbk"))) == rows


def test_parquet_with_class_names_and_without_its_extra(monkeypatch):
    about = {"info": {"features": {"label": {"names": ["bad", "good"], "_type": "ClassLabel"}}}}
    table = pyarrow.table(
        {"text": list("xyz"), "label": [1, -1, 0]}, metadata={"huggingface": json.dumps(about)}
    )
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    assert pairs(read(file.getvalue())) == [("good", "x"), ("bad", "z")]
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(MinicapsError, match=r"minicaps\[parquet\]"):
        read(file.getvalue())


def test_a_fasttext_label_may_hold_a_comma():
    corpus = read("__label__a,b one, two\n__label__a three\n__label__b four\n")
    assert pairs(corpus) == [("a,b", "one, two"), ("a", "three"), ("b", "four")]


SEVERAL = pd.DataFrame({"text": ["one", "two", "three"], "tags": [["a b", "c"], ["c"], []]})


@pytest.mark.parametrize(
    "content",
    [
        SEVERAL.to_json(),
        SEVERAL.to_json(orient="records", lines=True),
        SEVERAL.to_csv(),
        SEVERAL.to_parquet(),
    ],
    ids=range(4),
)
def test_lists_of_labels(content):
    assert read(content).labels == [["a b", "c"], ["c"], []]


@pytest.mark.parametrize(
    ("content", "separator"),
    [
        ("__label__0 __label__2 one\n__label__2 two\nthree\n", None),
        ('text,labels\none,"[1, 0, 1]"\ntwo,"[0, 0, 1]"\nthree,\n', None),
        ("text,labels\none,0; 2;0\ntwo,2;\nthree,\n", ";"),
    ],
)
def test_several_labels_in_a_line(content, separator):
    corpus = read(content, label_separator=separator)
    assert (pairs(corpus), corpus.skipped) == (
        [(["0", "2"], "one"), (["2"], "two")],
        {"rows with no label": 1},
    )


def test_any_other_encoding_can_be_named():
    assert pairs(read(lines("{l},{t}", CHINESE).encode("utf-32-be"), encoding="utf-32-be")) == CHINESE


@pytest.mark.parametrize(
    ("template", "row", "text"),
    [
        ("{l},{t}", 'good,"one, ""two""\r\nthree"', 'one, "two"\r\nthree'),
        ("{l},{t}", "good,short, sweet, and cheap", "short, sweet, and cheap"),
        ("{t},{l}", "short, sweet,good", "short, sweet"),
        ("{l}\t{t}", 'good\t"Jaws" still bites', '"Jaws" still bites'),
        ("{l},{t}", "good,null", "null"),
        ("{l},{t}", "good," + "long " * 40_000 + "end", "long " * 40_000 + "end"),
        ("{l}\t{t}", "good\tone\t\ttwo", "one\t\ttwo"),
        ("{l}\t{t}", 'good\t"one\ntwo"', "one\ntwo"),
        ("{l}\t{t}", 'good\t"never closed', '"never closed'),
        ("{l}\t{t}", "good\tone\u2028two\x0cthree\x85four", "one\u2028two\x0cthree\x85four"),
    ],
    ids=range(10),
)
def test_an_awkward_text_stays_whole(template, row, text):
    corpus = read(lines(template) + row + "\n" + lines(template))
    assert pairs(corpus) == [*ENGLISH, ("good", text), *ENGLISH]


def test_two_stray_quotes_do_not_swallow_the_rows_between():
    content = 'good\t"it opens\n' + lines("{l}\t{t}") + 'bad\tonly 12"\n'
    assert read(content).texts == ['"it opens', *TEXTS, 'only 12"']
    with pytest.raises(MinicapsError, match="line 9 opens a quote"):
        read(lines("{l},{t}") + content.replace("\t", ","))
    label_last = lines("{t}\t{l}") + '"it opens\tgood\nonly 12"\tbad\n'
    assert read(label_last).texts == [*TEXTS, '"it opens', 'only 12"']


def test_labels_are_names():
    spelled = ["1", "1.0", " 1 ", "-1", "01", "1.5", "NA", "None", "none"]
    corpus = read("label,text\n" + lines("{l},text {i}", [(label, "") for label in spelled]))
    assert corpus.labels == ["1", "1", "1", *spelled[3:]]
    assert "Separate classes that are spelled almost alike: 'None', 'none'" in corpus.notes()


def test_a_first_row_with_a_class_of_its_own_is_no_header():
    corpus = read("odd,nobody could say what this was about\n" + lines("{l},{t}"))
    assert corpus.labels[0] == "odd"
    assert "Classes with only one text: 'odd'" in corpus.notes()


def test_labels_that_are_column_names_make_no_header():
    rows = [({"good": "comment", "bad": "question"}[label], text) for label, text in ENGLISH]
    assert pairs(read(lines("{l},{t}", rows))) == rows


def test_rows_with_a_gap_are_counted():
    corpus = read("A title\nlabel,text\n" + lines("{l},{t}") + "good,\n,no label\nbad\n,\n")
    assert pairs(corpus) == ENGLISH
    assert corpus.skipped == {"rows above the header": 1, "rows with no text": 2, "rows with no label": 1}
    assert "Skipped rows with no text: 2" in corpus.notes()


def test_workbook_cells_and_sheets():
    rows = [("text", "label"), ("one_x000D_two", 1), (2024, 2.0), ("lookup failed", "#N/A")]
    corpus = read(workbook([("About this file",)], rows))
    assert pairs(corpus) == [("1", "one\rtwo"), ("2", "2024")]
    assert corpus.skipped == {"rows with no label": 1, "other sheets ('Sheet1')": 1}


def test_columns_by_name_or_number():
    content = "first,second,text\n" + "".join(f"{l},{'ab'[i // 4]},{t}\n" for i, (l, t) in enumerate(ENGLISH))
    with pytest.raises(MinicapsError, match=r"'first' or column 'second'.*--label-column"):
        read(content)
    assert pairs(read(content, label_column="First")) == ENGLISH
    assert read(content, label_column="2", text_column=3).labels == list("aaaabbbb")


def test_a_class_name_is_preferred_to_its_number():
    content = "code,name,text\n" + "".join(f"{len(label)},{label},{text}\n" for label, text in ENGLISH)
    assert pairs(read(content)) == ENGLISH


def test_sogou_dump():
    record = "<doc>\n<url>http://{}.sohu.com/?a&b</url>\n<contenttitle>{}</contenttitle>\n<content>{}</content>\n</doc>\n"
    records = [
        ("club.auto", "新车", "油耗<五升&很省"),
        ("mil.news", "", "演习结束"),
        ("pets", "猫", ""),
        ("it", "", ""),
    ]
    dump = "".join(record.format(*fields) for fields in records)
    corpus = read(dump.encode("gb18030"))
    assert pairs(corpus) == [
        ("汽车 cars", "新车\n油耗<五升&很省"),
        ("军事 military", "演习结束"),
        ("pets", "猫"),
    ]
    assert corpus.skipped == {"rows with no text": 1}
    with pytest.raises(MinicapsError, match="line 16 is cut off"):
        read(dump[:-15])


REFUSALS = {
    "empty": ("\n \n", "is empty"),
    "header alone": ("label,text\n", "no rows"),
    "one class": (lines("good,{t}"), "'good'.*two classes"),
    "no labels": (lines("{t}"), "found no labels"),
    "ids for labels": (lines("{i},{t}", ENGLISH * 3), "--label-column"),
    "two texts": ("a,b,label\n" + lines("{t},{t},{l}"), "--text-column"),
    "open quote": (lines("{l},{t}") + 'good,"one, two\nbad,three\n', "line 9 opens a quote"),
    "extra cell": ("text,label,id\n" + lines("{t},{l},{i}") + "one, two,good,9\n", "line 10 has 4 cells"),
    "extra cell, no label": (lines("{t},{l}") + "one, two, three\n", "line 9 has 3 cells"),
    "R's row numbers": ("label\ttext\n" + lines("{i}\t{l}\t{t}"), "line 2 has 3 cells"),
    "labels in a cell": (lines("{l},{t}") + "good|bad,both\n", "line 9 has several labels"),
    "labels in two cells": (lines("{l},{t}") + "good,bad,both\n", "line 9 has 3 cells"),
    "quote inside a cell": (lines("{l},{t}") + 'good,"Jaws" still bites\n', "line 9 opens a quote"),
    "cut Parquet": (FORMS["Parquet"][:-50], "damaged"),
    "broken JSON": ('{"text": "a", "label": 1}\n\n{"text": "b', "line 3 is not valid JSON"),
    "title above JSON": ("My data\n" + FORMS["JSON Lines"], "line 1 is not valid JSON"),
    "deep JSON": ('{"a":' * 100_000, "nested too deeply"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
    "damaged UTF-8": (lines("{l},{t}", CHINESE * 20).encode() + b"x,\xe9\n", "line 161 is not valid utf-8"),
    "two encodings": (
        b"".join(map(lines("{l},{t}", CHINESE * 20).encode, ["utf-8", "gbk"])),
        "--encoding",
    ),
    "cut gzip": (FORMS["gzip"][:-20], "cut off"),
    "cut workbook": (FORMS["workbook"][:-200], "damaged"),
    "too many classes": ("label,text\n" + lines("{i},{t}", ENGLISH * 126), "line 1002.*limit of 1,000"),
    "too many columns": ("label,text\n" + "a," * 20_000, "line 2.*limit of 16,384"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_refusals_name_the_file_and_the_cause(fault):
    content, cause = REFUSALS[fault]
    with pytest.raises(MinicapsError, match=f"data: .*{cause}"):
        read(content)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text_column": "words"}, "no column 'words'.*'label', 'text'"),
        ({"label_column": 0}, "1 to 2"),
        ({"label_column": 1, "text_column": "label"}, "same column"),
        ({"encoding": "klingon"}, "not the name of an encoding"),
        ({"encoding": "zip"}, "not the name of an encoding"),
        ({"encoding": "ascii"}, "line 4 is not valid ascii"),
    ],
)
def test_wrong_options(options, cause):
    with pytest.raises(MinicapsError, match=cause):
        read(FORMS["commas"], **options)


def test_one_class_is_enough_for_testing():
    assert read(lines("good,{t}"), for_testing=True).texts == TEXTS


quick = settings(deadline=None, derandomize=True, database=None, max_examples=120)
any_text = st.text(st.sampled_from("ab1 ,;\t\"'\n\\{|é中\u2028"), max_size=12).map(lambda text: f"x{text}y")


@quick
@given(st.lists(any_text, min_size=2, max_size=8), st.sampled_from([",", ";", "\t", "json"]), st.booleans())
def test_what_was_written_reads_back(texts, separator, label_first):
    rows = [(["yes", "否"][i % 2], text) for i, text in enumerate(texts)]
    file = io.StringIO()
    records = [{"label": label, "text": text} for label, text in rows]
    if separator == "json":
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    else:
        writer = csv.DictWriter(file, ["label", "text"][:: 1 if label_first else -1], delimiter=separator)
        writer.writeheader()
        writer.writerows(records)
    assert pairs(read(file.getvalue())) == rows


@st.composite
def damaged_files(draw):
    data = draw(st.sampled_from([b"", b"<doc>", *FORMS.values()]))
    data = data.encode() if isinstance(data, str) else data
    start, end = sorted(draw(st.integers(0, len(data))) for _ in range(2))
    return data[:start] + draw(st.binary(max_size=20) | any_text.map(str.encode)) + data[end:]


@settings(quick, max_examples=400)
@given(damaged_files())
def test_any_bytes_give_a_corpus_or_our_error(data):
    try:
        corpus = read(data)
    except MinicapsError as error:
        assert "\n" not in str(error)
    else:
        assert len(corpus.texts) == len(corpus.labels) >= 2
        assert all(corpus.texts) and all(corpus.labels)
