"""minicaps train DATA"""

import argparse
from dataclasses import asdict
from typing import Any

from minicaps.cli import model_options
from minicaps.cli.data_options import add_data_options, add_token_options, read_data, tokenizer_from
from minicaps.cli.interrupts import work_then_save
from minicaps.cli.pictures import picture_path
from minicaps.cli.report import as_json, print_table, say, summary
from minicaps.data.writing import check_writable
from minicaps.models import MODELS
from minicaps.recipes import RECIPES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a file, a folder, or one of imdb, reuters, rotten-tomatoes, sogou")
    add("--model", choices=list(MODELS), default="improved", help="(default: %(default)s)")
    add("--test", metavar="DATA", help="test on this; otherwise on DATA's own test set, or a fifth of it")
    add("--recipe", choices=list(RECIPES), default="default", help="how to train (default: %(default)s)")
    add("--epochs", type=model_options.positive, metavar="N", help="(default: the recipe's)")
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
        help="start from word vectors: skip-gram, cbow, or a word2vec or GloVe file",
    )
    add("--freeze-vectors", action="store_true", help="do not train the word vectors")


def run(args: argparse.Namespace) -> int:
    if args.out is not None:
        check_writable(args.out, args.data, args.test, args.vectors, replaces="model")
    picture = picture_path(args.plot, args.out, "curves", args.data, args.test)
    corpus = read_data(args.data, args)
    if args.test is not None:
        # Columns that were chosen for a training table carry over through its layout.
        columns = {"text_column": None, "label_column": None} if corpus.source else {}
        test = read_data(args.test, argparse.Namespace(**vars(args) | columns), like=corpus.layout())
        corpus.take_test(test.test or test, args.test)
    for note in corpus.notes():
        say(note)

    from minicaps.classifier.estimator import TextClassifier
    from minicaps.classifier.evaluation import evaluate
    from minicaps.data.partition import Partition

    data = Partition.of(corpus, args.seed)
    model = TextClassifier(
        args.model,
        recipe=args.recipe,
        epochs=args.epochs,
        tokenizer=tokenizer_from(args, corpus),
        max_words=args.max_words,
        selection=args.select,
        vectors=args.vectors,
        freeze_vectors=args.freeze_vectors,
        seed=args.seed,
        backend=args.backend,
        verbose=True,
    )

    def save() -> None:
        if args.out is not None and model.__sklearn_is_fitted__():
            model.source_ = corpus.source
            model.save(args.out)
            say(f"Saved the model to {args.out}")

    work_then_save(lambda: model.fit(*data.training, validation=data.validation), save)
    if picture:
        from minicaps.visual.charts import draw_curves

        draw_curves(model.history_, picture)
        say(f"Drew the training curves in {picture}")

    report: dict[str, Any] = {
        "model": args.model,
        "recipe": args.recipe,
        "seed": args.seed,
        "test_accuracy": None,
    }
    report["epoch_seconds"] = [epoch.seconds for epoch in model.history_]
    report["epochs"] = [asdict(epoch) for epoch in model.history_]
    if not data.test.texts:
        say("Too few texts to keep any for a test")
    else:
        predictions = model.predict(data.test.texts).tolist()
        result = evaluate(data.test.labels, predictions)
        repeated, unseen = data.without_repeats(predictions)
        report |= summary(result) | {"test_texts_in_training": repeated, "unseen_accuracy": unseen}
        if not args.json:
            print_table(result)
            if corpus.test is not None:
                rest = f"; accuracy without them {unseen:.2%}" if repeated and unseen is not None else ""
                print(f"{repeated:,} of the test texts also stand in the training data{rest}")
    if args.json:
        print(as_json(report))
    return 0
