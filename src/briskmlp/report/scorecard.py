"""What was scored, on what, and how far to trust it: the terminal and the page both tell this."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from briskmlp.models.evaluation import Evaluation
from briskmlp.models.model import Data
from briskmlp.models.tasks.thresholds import RARE, choose_threshold, cross_fitted_flags
from briskmlp.training import metrics

from .wording import amount, counted, decimals, listing, one_line, percent

FEW = 30  # rows, or rows of the positive class

# By key: a name, a format, and what it means to someone who has never met it.
SCORES = {
    "average_precision": (
        "Average precision",
        decimals,
        "How well {positive} is sorted to the top, whatever the threshold. 1 is perfect.",
    ),
    "recall": ("Recall", percent, "The share of {positive} that is caught."),
    "precision": ("Precision", percent, "The share of those flagged that really are {positive}."),
    "accuracy": ("Accuracy", percent, "The share of {unit}s that get exactly the right answer."),
    "balanced_accuracy": (
        "Balanced accuracy",
        percent,
        "Accuracy when every class counts alike, however few its {unit}s.",
    ),
    "macro_f1": (
        "Macro F1",
        decimals,
        "How well each class is both found and not claimed wrongly. 1 is perfect.",
    ),
    "roc_auc": (
        "ROC AUC",
        decimals,
        "The chance that a {unit} of {positive} is ranked above another {unit}. 1 is perfect.",
    ),
    "log_loss": (
        "Log loss",
        decimals,
        "How good the probabilities are. Lower is better, and confident mistakes cost most.",
    ),
    "rmse": ("RMSE", amount, "The typical error in the target's units, large ones counting more."),
    "mae": ("MAE", amount, "How far off an answer is on average, in the target's units."),
    "r2": ("R²", decimals, "The share of the target's variation that is explained. 1 is perfect."),
}
FLAGGING = ("average_precision", "recall", "precision")  # shown for a rare class or a threshold


class Score(NamedTuple):
    name: str
    value: str
    baseline: str  # "" if it has none
    meaning: str


@dataclass(frozen=True, eq=False)
class Scorecard:
    """One headline evaluation. Its text is on one line and free of control characters."""

    evaluation: Evaluation
    scored_on: str  # such as "178 held-out rows"
    case: str = ""  # the use that the score speaks for, such as "for new patients"
    others: tuple["Scorecard", ...] = ()  # whose first score is told beside this one's
    warnings: tuple[str, ...] = ()  # caveats that the evaluation itself does not show

    @property
    def heading(self) -> str:
        return one_line(f"{self.scored_on}, {self.case}" if self.case else self.scored_on)

    @cached_property
    def results(self) -> dict[str, Any]:
        """For JSON: the scores, what is flagged, and the same of the others."""
        task = self.evaluation.model.task
        results = self.evaluation.scores()
        if "recall" in results:
            results["positive_class"] = task.classes.tolist()[task.positive]
            results["threshold"] = task.threshold
            if task.threshold is None and results["baseline_average_precision"] < RARE:
                results["suggested"] = self._suggestion()
        if self.case:
            results["case"] = self.case
        if self.others:
            results["other_splits"] = [other.results for other in self.others]
        return results

    def _suggestion(self) -> dict[str, float]:
        task = self.evaluation.model.task
        cases = task.is_positive(self.evaluation.truth), self.evaluation.answers.positive
        flagged = cross_fitted_flags("f1", *cases)
        precision, recall, _ = metrics.precision_recall_f1(cases[0], flagged)
        threshold = choose_threshold("f1", *cases)
        return {"threshold": threshold, "precision": precision, "recall": recall}

    @property
    def positive(self) -> str:
        return f"“{one_line(self.results.get('positive_class'), 40)}”"

    @property
    def _flags(self) -> bool:
        """Whether the scores are about flagging: a class is rare, or there is a threshold."""
        return "suggested" in self.results or self.results.get("threshold") is not None

    @property
    def _keys(self) -> list[str]:
        return [
            key for key in SCORES if key in self.results and (self._flags or key not in FLAGGING)
        ]

    @property
    def scores(self) -> list[Score]:
        """The one that matters most is first."""
        words, found = {"positive": self.positive, "unit": self.evaluation.model.encoder.unit}, []
        for key in self._keys:
            (name, show, meaning), baseline = SCORES[key], self.results.get(f"baseline_{key}")
            usual = "" if baseline is None else show(baseline)
            found.append(Score(name, show(self.results[key]), usual, meaning.format(**words)))
        return found

    @property
    def baseline(self) -> str:
        """What the baseline does."""
        task = self.evaluation.model.task
        usual = "the labels that most rows have" if task.multilabel else "the mean"
        usual = "the commonest class" if task.is_exclusive else usual
        flags = " For recall and precision, it flags as many at random." if self._flags else ""
        return f"The baseline ignores the inputs, and always answers with {usual}.{flags}"

    @property
    def findings(self) -> list[str]:
        """Sentences on the other scores, and on what a threshold catches and costs."""
        found, results = [], self.results
        if self.others:
            key = next(k for k in self._keys if all(k in card.results for card in self.others))
            name, show, _ = SCORES[key]
            parts = (
                f"{card.case or 'on ' + card.scored_on} {show(card.results[key])}"
                for card in (self, *self.others)
            )
            found.append(one_line(f"{name}: {'; '.join(parts)}."))
        if self._flags:
            threshold = results["threshold"] or 0.5
            found.append(f"At its threshold of {threshold:g}, it {self._catch(results)}")
        if suggested := results.get("suggested"):
            threshold = suggested["threshold"]
            found.append(
                f"Trained with --threshold f1 (about {threshold:g}), it {self._catch(suggested)}"
            )
        return found

    def _catch(self, at: dict[str, float]) -> str:
        if not at["recall"]:
            return f"catches no {self.positive} at all."
        flagged = self.results["baseline_average_precision"] * at["recall"] / at["precision"]
        return (
            f"catches {percent(at['recall'])} of {self.positive} by flagging {percent(flagged)} of "
            f"the {self.evaluation.model.encoder.unit}s; {percent(1 - at['precision'])} of those "
            "flagged are false alarms."
        )

    @cached_property
    def caveats(self) -> list[str]:
        """Every reason to trust these scores less."""
        return [one_line(text) for text in dict.fromkeys([*self.warnings, *self._own_caveats()])]

    def _own_caveats(self) -> Iterator[str]:
        model, results, key = self.evaluation.model, self.results, self._keys[0]
        task = model.task
        rows, unit = results["rows"], model.encoder.unit
        if self._is_training_data():
            yield f"These are the model's own training {unit}s. Expect worse on new ones."
        if model.unfinished:
            yield "This model's training was interrupted."
        if rows < FEW:
            yield f"Scores on only {counted(rows, unit)} are rough."
        elif self._flags and (count := round(results["baseline_average_precision"] * rows)) < FEW:
            yield f"With only {counted(count, unit)} of {self.positive}, scores for it are rough."
        gain = results[key] - results.get(f"baseline_{key}", np.nan)
        if (-gain if key == "rmse" else gain) <= 0:
            yield "The model does no better than the baseline, which ignores the inputs."
        if task.is_exclusive and not task.is_binary:
            truth, said = self.evaluation.truth, self.evaluation.answers.predicted
            if len(missed := np.setdiff1d(truth[truth >= 0], said)):
                yield f"It never answers {listing(task.classes[missed], 5)}."
        name, _, least = (task.goal or "").partition("=")
        if least and results.get(name, 1) < float(least) - 0.02:
            yield f"The {name} falls short of its goal of {percent(float(least))}."
        if model.settings and model.settings.class_weight:
            yield "Class weights raise the probabilities of the classes that they favour."

    def _is_training_data(self) -> bool:
        evaluation, model = self.evaluation, self.evaluation.model
        has_unknown_classes = evaluation.truth.ndim == 1 and evaluation.truth.min() < 0
        if evaluation.folds is not None or has_unknown_classes:
            return False
        class_weight = model.settings and model.settings.class_weight
        truth = evaluation.truth.astype(np.float32) if model.task.multilabel else evaluation.truth
        data = Data(evaluation.raw, truth).weighted(model.task, class_weight)
        return data.checksum() == model.trained_on
