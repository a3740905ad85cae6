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


def test_a_file_that_says_too_little_about_its_encoding_is_counted(read):
    laughter = "哈" * 30
    corpus = read({"a/1.txt": laughter.encode("gbk"), "a/2.txt": "plain", "b/1.txt": "plain too"})
    assert (corpus.texts, corpus.skipped) == (["plain", "plain too"], {"files that are not text": 1})


def test_train_and_test_above_the_classes(read):
    names = ["train/pos/1", "train/neg/1", "train/unsup/1", "train/urls.txt", "test/pos/1"]
    corpus = read({f"reviews/{name}": name for name in names})
    assert (corpus.texts, corpus.test.texts) == (["train/neg/1", "train/pos/1"], ["test/pos/1"])
    assert "'unsup', 'urls.txt'" in corpus.notes()[1]


def test_train_may_be_a_class(read):
    assert read({"train/1.txt": "on rails", "bus/1.txt": "on the road"}).labels == ["bus", "train"]


def test_a_training_file_beside_a_test_file(read):
    corpus = read({"news-train.csv": TABLE, "news-test.csv": "label,text\nflat,no change\n"})
    assert (corpus.labels, corpus.test.labels) == (["up", "down"], ["flat"])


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
        ({"train.csv": TABLE, "test.csv": "label,text\nup,\n"}, "in the test set"),
    ],
)
def test_folders_that_are_no_corpus(read, files, cause):
    with pytest.raises(MinicapsError, match=cause):
        read(files)


def test_a_missing_path_lists_the_named_corpora():
    with pytest.raises(MinicapsError, match=r"imbd: no such file.*imdb"):
        read_corpus("imbd")
