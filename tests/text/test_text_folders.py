"""Corpora that are folders."""

import gzip

import pytest

from minicaps.data.reading import read_corpus
from minicaps.errors import MinicapsError

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
TABLE = "label,text\nup,prices rose\ndown,prices fell\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(files, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(tmp_path, **options)

    return write_and_read


@pytest.mark.parametrize("encoding", [None, "latin-1"])
def test_litter_is_neither_class_nor_text(read, encoding):
    litter = [".DS_Store", "README.txt", "__MACOSX/up/1.txt", "up/.ipynb_checkpoints/1.txt", "up/desktop.ini"]
    files = {"up/1.txt": "rose\nagain", "down/2020/1.txt": "fell", "up/2.txt": "", "up/chart.png": PICTURE}
    corpus = read(files | dict.fromkeys(litter, "litter"), encoding=encoding)
    assert (corpus.labels, corpus.texts) == (["down", "up"], ["fell", "rose\nagain"])
    assert corpus.skipped == {"files that are not text": 1, "rows with no text": 1}


def test_each_file_has_its_own_encoding(read):
    texts = [
        "明天上午有小雨",
        "今天下午天气转晴",
        "傍晚可能会起雾",
        "联通",
        "周末气温回升",
    ]  # 联通 in GBK is valid UTF-8
    files = {f"{i // 3}/{i}.txt": text.encode("gbk" if i < 4 else "utf-8") for i, text in enumerate(texts)}
    corpus = read(files)
    assert (corpus.texts, corpus.encoding) == (texts, "gb18030, utf-8")


def test_train_and_test_above_the_classes(read):
    names = ["train/pos/1", "train/neg/1", "train/unsup/1", "train/urls.txt", "test/pos/1"]
    corpus = read({f"reviews/{name}": name for name in names})
    assert (corpus.texts, corpus.test.texts) == (["train/neg/1", "train/pos/1"], ["test/pos/1"])
    assert "'unsup', 'urls.txt'" in corpus.notes()[1]


def test_train_may_be_a_class(read):
    assert read({"train/1.txt": "on rails", "bus/1.txt": "on the road"}).labels == ["bus", "train"]


def test_a_training_file_beside_a_test_file(read):
    corpus = read({"news-train.csv": TABLE, "news-test.csv": "label,text\nflat,no change\nup,a gain\n"})
    assert (corpus.labels, corpus.test.labels) == (["up", "down"], ["flat", "up"])


@pytest.mark.parametrize(
    "test",
    [
        "id,shop,text\n1,up,one\n2,down,two\n",  # another column that looks like the label
        "text\none\ntwo\n",
        "text,label\none,-1\ntwo,-1\n",
        "text,label\none,\ntwo,\n",
        "text,label\none,0\ntwo,0\n",
    ],
)
def test_a_test_file_with_no_real_labels_gives_way(read, test):
    files = {"data/train.csv": "shop,text,label\nup,rose,up\nup,fell,down\n", "data/test.csv": test}
    corpus = read(files)
    assert corpus.test is None
    assert "test.csv" in corpus.notes()[1]
    assert read({"data/dev.csv": TABLE}).test.texts == ["prices rose", "prices fell"]


def test_only_the_labelled_rows_of_a_test_file_are_used(read):
    test = read({"train.csv": TABLE, "test.csv": "label,text\n-1,one\nup,two\n?,three\n"}).test
    assert (test.texts, test.places, test.skipped.total()) == (["two"], [3], 2)


@pytest.mark.parametrize(
    "test",
    [
        "label,text,mood,gist\nx,a much longer text,up,short\n",
        "gist,verdict,text\nshort,up,a much longer text\n",
        "short,a much longer text,x,up\n",
    ],
)
def test_a_test_file_uses_the_columns_of_its_training_file(read, test):
    train = "gist,text,label,mood\nrose,prices rose,x,up\nfell,prices fell,y,down\n"
    corpus = read({"train.csv": train, "test.csv": test}, text_column=1, label_column="mood")
    assert (corpus.test.texts, corpus.test.labels) == (["short"], ["up"])


@pytest.mark.parametrize("names", [("neg.txt", "pos.txt.gz"), ("films.neg", "films.pos.gz")])
def test_a_file_a_class(read, names):
    files = {names[0]: "dull, slow\n\nflat\n", names[1]: gzip.compress(b"fun\r\nwarm"), "README": "About"}
    corpus = read(files)
    assert (corpus.labels, corpus.texts) == (
        ["neg", "neg", "pos", "pos"],
        ["dull, slow", "flat", "fun", "warm"],
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no text with a label"),
        ({"up/1.txt": "rose"}, "'up'.*two classes"),
        ({"1.txt": "rose", "2.txt": "soared"}, "the folder above"),
        ({"a.txt": TABLE, "b.txt": TABLE}, "a.txt.*one file"),
        ({"classes.txt": "up\ndown\n", "rows.txt": "rose\t0\nfell\t1\n"}, "rows.txt.*one file"),
        ({"train_texts.txt": "rose\nfell\n", "train_labels.txt": "0\n1\n"}, "parts of a corpus"),
    ],
)
def test_folders_that_are_no_corpus(read, files, cause):
    with pytest.raises(MinicapsError, match=cause):
        read(files)


def test_a_missing_path_lists_the_named_corpora():
    with pytest.raises(MinicapsError, match=r"imbd: no such file.*imdb"):
        read_corpus("imbd")
