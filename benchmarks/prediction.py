"""Time prediction from raw text to label, from the command line and in Python, in English and Chinese."""

import argparse
import random
import subprocess
import sys
from functools import partial
from itertools import repeat
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import minicaps
from benchmarks import harness
from minicaps.models import MODELS
from minicaps.models.catalogue import DEFAULT_MODEL

CORPORA = {"English": "rotten-tomatoes", "Chinese": "sogou"}
TRAINING_TEXTS = 4000


def in_python(model: Path, texts: list[str]) -> float:
    """On a loaded model, after a first call on other texts."""
    predict = minicaps.load(model).predict
    predict([text[::-1] for text in texts[:1000]])
    return median(harness.time_each(predict, repeat([texts], 1 if len(texts) > 1 else 200), 1, at_least=1))


def measure(language: str, options: argparse.Namespace, folder: Path) -> list[list[str]]:
    corpus, pick = minicaps.read_corpus(CORPORA[language]), random.Random(0)
    words = [text.split() for text in corpus.texts]
    gap = " " if language == "English" else ""  # Chinese as people write it, so jieba must find the words
    rows = pick.sample(range(len(words)), TRAINING_TEXTS)
    classifier = minicaps.TextClassifier(options.model, epochs=1)
    classifier.fit([gap.join(words[n]) for n in rows], [corpus.labels[n] for n in rows])
    classifier.save(model := folder / "model.safetensors")

    command = [sys.executable, "-m", "minicaps", "predict", model, file := folder / "texts.txt"]
    run, table = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL), []
    for count in options.texts:  # real texts with their words shuffled, so that no cache has seen them
        texts = [gap.join(pick.sample(text, len(text))) for text in pick.choices(words, k=count)]
        file.write_text("".join(f"{text}\n" for text in texts), "utf-8")
        whole = median(harness.time_each(run, repeat([command], 5), seconds=3, at_least=1))
        with harness.fresh_process() as call:
            loaded = call("benchmarks.prediction:in_python", model, texts)
        table.append(
            [language, f"{count:,}", f"{whole:.2f}", f"{loaded:.2g}" if loaded < 1 else f"{loaded:.1f}"]
        )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default=DEFAULT_MODEL)
    parser.add_argument("--texts", nargs="+", type=int, default=[1, 1000, 200_000], help="how many")
    options = parser.parse_args()
    print(harness.describe_machine())
    with TemporaryDirectory() as folder:
        rows = [row for language in CORPORA for row in measure(language, options, Path(folder))]
    header = ["", "texts", "`minicaps predict`, the whole process", "`predict` on a loaded model"]
    harness.print_table(f"Seconds from raw text to label, for {options.model}", header, rows)


if __name__ == "__main__":
    main()
