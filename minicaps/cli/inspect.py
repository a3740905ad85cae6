"""`minicaps inspect`: show how data was understood, before any training."""

from __future__ import annotations

import argparse
from collections import Counter
from typing import TYPE_CHECKING, Any

from minicaps.cli.data_options import add_data_options, add_token_options, read_data, tokenizer_from
from minicaps.cli.report import as_json
from minicaps.text.terminal import one_line

if TYPE_CHECKING:
    from minicaps.data.corpus import Corpus
    from minicaps.text.tokens import Tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="a file, a folder, or one of imdb, reuters, rotten-tomatoes, sogou"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_data_options(parser)
    add_token_options(parser)


def run(args: argparse.Namespace) -> None:
    corpus = read_data(args.data, args)
    facts = describe(corpus, tokenizer_from(args, corpus).fitted_to(corpus.texts))
    print(as_json(facts) if args.json else "\n".join(corpus.notes() + _report(facts)))


def describe(corpus: Corpus, tokenizer: Tokenizer) -> dict[str, Any]:
    texts, test = corpus.texts, corpus.test
    labels = [frozenset(label if corpus.multilabel else [label]) for label in corpus.labels]
    token_lists, cut = tokenizer.tokenize_all(texts)
    lengths = sorted(map(len, token_lists))
    keys = list(map(tuple, token_lists))  # to a model, texts with the same tokens are the same
    labels_a_text = Counter(key for key, _ in set(zip(keys, labels, strict=True)))
    test_tokens = tokenizer.tokenize_all(test.texts if test else [])[0]
    repeated = sum(tuple(tokens) in labels_a_text for tokens in test_tokens)
    classes = dict(corpus.class_sizes().most_common())
    return {
        "format": corpus.format,
        "encoding": corpus.encoding,
        "columns": corpus.columns,
        "rows": len(texts),
        "skipped": corpus.skipped,
        "classes": classes,
        "labels_a_text": sum(classes.values()) / len(texts),
        "tokens": {"shortest": lengths[0], "median": lengths[len(lengths) // 2], "longest": lengths[-1]},
        "max_tokens": tokenizer.max_tokens,
        "keep": tokenizer.keep,
        "cut": cut,
        "without_tokens": lengths.count(0),
        "segmented": bool(tokenizer.lexicon),
        "duplicates": len(texts) - len(labels_a_text),
        "conflicting": sum(count > 1 for count in labels_a_text.values()),
        "test": test and {"rows": len(test.texts), "also_in_training": repeated},
        "examples": [
            {"label": corpus.labels[row], "text": texts[row][:200], "tokens": token_lists[row][:20]}
            for row in (
                next(n for n, names in enumerate(labels) if name in names) for name in list(classes)[:5]
            )
        ],
    }


def _report(facts: dict[str, Any]) -> list[str]:
    lines = ["", f"{len(facts['classes'])} classes:"]
    lines += [
        f"{n:>9,}  {n / facts['rows']:>6.1%}  {one_line(label)}" for label, n in facts["classes"].items()
    ]
    lines += [
        "",
        "Tokens a text: {shortest} to {longest}, median {median}".format(**facts["tokens"]),
        "Texts cut to {max_tokens} tokens, keeping the {keep}: {cut:,}".format(**facts),
        "Texts with no tokens: {without_tokens:,}".format(**facts),
        "Repeats of an earlier text: {duplicates:,}".format(**facts),
        "Texts whose repeats have other labels: {conflicting:,}".format(**facts),
    ]
    if facts["labels_a_text"] != 1:
        lines += ["Labels a text, on average: {labels_a_text:.2f}".format(**facts)]
    if facts["test"]:
        lines += ["Test texts that also stand in training: {also_in_training:,}".format(**facts["test"])]
    if facts["segmented"]:
        lines += ["The Chinese is already segmented, and its words are kept."]
    lines += ["", "First tokens of some texts:"]
    return lines + [one_line(f"  {row['label']}: {' | '.join(row['tokens'])}") for row in facts["examples"]]
