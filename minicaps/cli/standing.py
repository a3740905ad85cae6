"""Where a trained model stands, beside two simple rivals that learn from the same rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minicaps.text.terminal import one_line

if TYPE_CHECKING:
    from minicaps.classifier.evaluation import Evaluation
    from minicaps.data.partition import Tokenised

# Within both limits the SVM takes only seconds.
SVM_TOKENS = 2_000_000
SVM_TOKENS_TIMES_CLASSES = 100_000_000


def rivals_of(training: Tokenised, test: Tokenised, class_weight: str | None) -> dict[str, Any]:
    """The scores of always naming the commonest class, and of a linear SVM, or None if that would be slow."""
    from minicaps.classifier.evaluation import evaluate
    from minicaps.experiments.baselines import linear_svm

    def scores(predictions: list[Any]) -> dict[str, Any]:
        result = evaluate(test.labels, predictions)
        return {"test_accuracy": result.accuracy, "micro_f1": result.micro_f1, "macro_f1": result.macro_f1}

    sizes, tokens = training.class_sizes(), sum(map(len, training.tokens))
    commonest = sizes.most_common(1)[0][0]
    is_quick = tokens <= SVM_TOKENS and tokens * len(sizes) <= SVM_TOKENS_TIMES_CLASSES
    return {
        "commonest_class": scores([commonest] * len(test.labels)) | {"label": commonest},
        "svm": scores(linear_svm(training.tokens, training.labels, test.tokens, class_weight))
        if is_quick
        else None,
    }


def print_standing(result: Evaluation, rivals: dict[str, Any]) -> None:
    """With one label a text, micro F1 is the accuracy."""
    commonest, svm = rivals["commonest_class"], rivals["svm"]
    for name, scores in (
        (f"Always naming the commonest class ({one_line(commonest['label'])})", commonest),
        ("A linear SVM on the same rows", svm),
    ):
        if scores:
            print(f"{name}: {scores['micro_f1']:.2%}, macro F1 {scores['macro_f1']:.2%}")
    if result.micro_f1 <= commonest["micro_f1"] and result.macro_f1 <= commonest["macro_f1"]:
        print("The model is no better than always naming the commonest class")
