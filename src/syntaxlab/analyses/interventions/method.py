"""The interventions in words that could go into a paper."""

from syntaxlab.analyses.interventions.measure import Measured
from syntaxlab.analyses.interventions.plan import Plan
from syntaxlab.errors import counted
from syntaxlab.report.numbers import listing


def method(plan: Plan, measured: Measured) -> list[str]:
    described = _methods(plan, measured)
    paragraphs = [
        _protocol(plan, measured),
        " ".join(described[name] for name in plan.settings.methods),
        _testing(plan, measured),
    ]
    return list(filter(None, paragraphs))


def _protocol(plan: Plan, measured: Measured) -> str:
    levels = listing(f"“{plan.context.labels(level)}”" for level in plan.pairs.levels)
    text = (
        f"In interchange interventions between the conditions {levels}, each was in turn the base "
        "and the source. A site is one layer's hidden state at a region's last token, where layer 0"
        " is the embeddings. The effect is the log-odds of the base's continuation over the "
        "source's, less the same after the intervention, summed over all their tokens (after Arora"
        " et al. 2024)."
    )
    if all(found.is_causal for found in measured.models.values()):
        return text
    return (
        f"{text} In a masked model a continuation's score is its pseudo-log-likelihood, and the "
        "source's states come from its context around the same masks."
    )


def _methods(plan: Plan, measured: Measured) -> dict[str, str]:
    settings = plan.settings
    subspace = f"a subspace of rank {settings.rank}"
    probes = listing(
        f"layer {probe.layer} of {title}, with rank {probe.matrix.shape[1]}"
        for title, found in measured.models.items()
        for probe in found.probes
    )
    return {
        "patch": "Patching replaced the whole state.",
        "das": (
            f"DAS trained {subspace} at each site, on the cross-entropy of the"
            f" source's continuation, in {settings.steps} steps of {settings.batch} with Adam at "
            f"up to {settings.rate:g}."
        ),
        "means": f"The difference of the conditions' mean states gave {subspace}.",
        "logistic": f"Logistic regression of the condition on the states gave {subspace}.",
        "random": f"As a baseline, {subspace} was drawn at random.",
        "probe": (
            f"The subspace that the structural probe reads ({probes}) was exchanged, and removed by"
            " setting it to its mean. So were random subspaces of its rank, and its complement was "
            "exchanged."
        ),
    }


def _testing(plan: Plan, measured: Measured) -> str:
    settings, units = plan.settings, plan.units_in_words
    sentences = [f"The best site was tested on {units} that had no part in choosing it."]
    if settings.trained:
        sentences.append("All effects are on such items, which had no part in training either.")
    if plan.saved:
        sentences.append("Saved directions were tested on items without their training words.")
    is_seeded = {"das", "random", "probe"} & set(settings.methods) and settings.seeds > 1
    seeds = f", and where a method is random over {counted(settings.seeds, 'seed')}"
    sentences.append(
        f"Intervals are over the {units}{seeds if is_seeded else ''}, and are not "
        "corrected for the number of sites."
    )
    for title, found in measured.models.items():
        if found.controls:
            words = listing(dict.fromkeys(f"“{a}”/“{b}”" for a, b in found.controls))
            sentences.append(
                f"Selectivity in {title} is the effect less that of a control task, whose "
                f"continuations were {words}."
            )
    return " ".join(sentences)
