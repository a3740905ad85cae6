"""minicaps train DATA"""

from __future__ import annotations

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from minicaps.cli import model_options
from minicaps.cli.answers import answers_of
from minicaps.cli.data_options import add_data_options, add_token_options, read_data, tokenizer_from
from minicaps.cli.interrupts import work_then_save
from minicaps.cli.pictures import picture_path
from minicaps.cli.report import as_json, print_table, say, say_cut, summary
from minicaps.cli.standing import print_standing, rivals_of
from minicaps.data.writing import check_writable
from minicaps.models import MODELS
from minicaps.models.catalogue import DEFAULT_MODEL
from minicaps.recipes import RECIPES

if TYPE_CHECKING:
    from minicaps.classifier.estimator import TextClassifier
    from minicaps.data.corpus import Corpus
    from minicaps.data.partition import Tokenised


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a file, a folder, or one of imdb, reuters, rotten-tomatoes, sogou")
    add("--model", choices=list(MODELS), default=DEFAULT_MODEL, help="(default: %(default)s)")
    testing = parser.add_mutually_exclusive_group().add_argument
    testing("--test", metavar="DATA", help="test on this; otherwise on DATA's own test set, or a fifth of it")
    testing("--all-rows", action="store_true", help="learn from every row, and keep no test set")
    add("--recipe", choices=list(RECIPES), default="default", help="how to train (default: %(default)s)")
    add("--epochs", type=model_options.positive, metavar="N", help="(default: the recipe's)")
    add("--class-weight", choices=["balanced"], help="let each class count equally, however few its texts")
    add("--seed", type=model_options.seed, default=0, metavar="N", help="(default: %(default)s)")
    model_options.add_backend(parser)
    add("--out", metavar="FILE", help="save the model, as in news.safetensors")
    add("--plot", metavar="FILE", help="draw the training curves (default: beside --out)")
    add("--json", action="store_true", help="print the result as one JSON object")
    add_data_options(parser)
    add_token_options(parser)
    add = parser.add_argument_group("words").add_argument
    add("--max-words", type=model_options.positive, metavar="N", help="keep only the best N words")
    add(
        "--select",
        choices=["frequency", "chi2"],
        default="frequency",
        help="what best means (default: %(default)s)",
    )
    add(
        "--vectors",
        metavar="FROM",
        help="start from word vectors: skip-gram, cbow, a word2vec or GloVe file, or a Hugging Face model as hf:NAME",
    )
    add("--freeze-vectors", action="store_true", help="do not train the word vectors")


def run(args: argparse.Namespace) -> int:
    if args.out is not None:
        check_writable(args.out, args.data, args.test, args.vectors, replaces="model")
    picture = picture_path(args.plot, args.out, "curves", args.data, args.test)
    corpus = _read(args)

    from minicaps.classifier.estimator import TextClassifier
    from minicaps.data.partition import training_and_test

    tokenizer = tokenizer_from(args, corpus)
    parts = None if args.all_rows else training_and_test(corpus, tokenizer, args.seed)
    training = parts[0] if parts else corpus.with_test_rows()
    model = TextClassifier(
        args.model,
        recipe=args.recipe,
        epochs=args.epochs,
        tokenizer=tokenizer,
        max_words=args.max_words,
        selection=args.select,
        vectors=args.vectors,
        freeze_vectors=args.freeze_vectors,
        class_weight=args.class_weight,
        seed=args.seed,
        backend=args.backend,
        verbose=True,
    )

    def save() -> None:
        if args.out is not None and model.__sklearn_is_fitted__():
            model.source_ = corpus.source
            model.save(args.out)
            say(f"Saved the model to {args.out}")

    work_then_save(lambda: model.fit(training.texts, training.labels), save)
    if picture:
        from minicaps.visual.charts import draw_curves

        draw_curves(model.history_, picture)
        say(f"Drew the training curves in {picture}")

    report = {"model": args.model, "recipe": args.recipe, "seed": args.seed, "test_accuracy": None}
    report["training_texts"] = len(training.texts)
    report["epoch_seconds"] = [epoch.seconds for epoch in model.history_]
    report["epochs"] = [asdict(epoch) for epoch in model.history_]
    if parts and parts[1].texts:
        report |= _test(model, *parts, args, was_given=corpus.test is not None)
    else:
        say(
            "No test: all rows were used for training"
            if args.all_rows
            else "Too few texts to keep any for a test"
        )
    if args.json:
        print(as_json(report))
    return 0


def _read(args: argparse.Namespace) -> Corpus:
    corpus = read_data(args.data, args)
    if args.test is not None:
        # Columns that were chosen for a training table carry over through its layout.
        columns = {"text_column": None, "label_column": None} if corpus.source else {}
        test = read_data(args.test, argparse.Namespace(**vars(args) | columns), like=corpus.layout())
        corpus.take_test(test.test or test, args.test)
    for note in corpus.notes():
        say(note)
    return corpus


def _test(
    model: TextClassifier, training: Tokenised, test: Tokenised, args: argparse.Namespace, was_given: bool
) -> dict[str, Any]:
    from minicaps.classifier.evaluation import evaluate
    from minicaps.data.split import seen_in

    answers, cut = answers_of(model, test.texts)
    say_cut(cut, model.tokenizer_, "test texts")
    predictions = [answer.labels if answer.multilabel else answer.labels[0] for answer in answers]
    result = evaluate(test.labels, predictions)
    new = [n for n, seen in enumerate(seen_in(test.keys(), training.keys())) if not seen]
    unseen = evaluate(test.take(new).labels, [predictions[n] for n in new]) if new else None
    repeated = len(test.texts) - len(new)
    if not args.json:
        print_table(result)
        if was_given:
            rest = f"; without them {unseen.micro_f1:.2%}" if repeated and unseen else ""
            print(f"{repeated:,} of the test texts also stand in the training data{rest}")
    rivals = rivals_of(training, test, args.class_weight)
    if not args.json:
        print_standing(result, rivals)
    unseen_accuracy = unseen and unseen.accuracy
    return summary(result) | {"test_texts_in_training": repeated, "unseen_accuracy": unseen_accuracy} | rivals
