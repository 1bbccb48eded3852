"""Is the structure attested? A table of orders for each language, and its tests."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from syntaxlab.report.numbers import interval, listing, number, p_equals
from syntaxlab.report.record import Findings
from syntaxlab.stats.contingency import association, rarer_than
from syntaxlab.studies.analyses.audited import Audit
from syntaxlab.studies.context import Context
from syntaxlab.studies.languages import LanguageCorpus, Tally
from syntaxlab.studies.schema import Counts

UNTESTABLE = "untestable"


class CountsAnalysis:
    def __init__(self, context: Context, settings: Counts, languages: list[LanguageCorpus]) -> None:
        assert context.study.structure
        self.settings, self.structure, self.alpha = (
            settings,
            context.study.structure,
            context.study.alpha,
        )
        self.languages = [language for language in languages if language.name not in settings.skip]
        self.audit = Audit(context, settings.labels, self.languages)

    def preview(self) -> list[str]:
        lines = [
            f"Counts of {listing(self.structure.cells)}, with a gap predicted at"
            f" {self.structure.gap}:"
        ]
        for language in self.languages:
            parser = f", parsed with {language.settings.parser}" if language.settings.parser else ""
            lines.append(f"  {language.name}: {len(language.files)} files{parser}")
        return lines

    def run(self, findings: Findings) -> None:
        if not self.languages:
            return
        tallies = {language.name: language.tally() for language in self.languages}
        counts = {name: _kept(tally) for name, tally in tallies.items()}
        adjacent = {name: _kept(tally, adjacent=True) for name, tally in tallies.items()}
        tests = {name: self._tests(cells) for name, cells in counts.items()}
        findings.section("Is it attested?")
        findings.headlines.append(self._headline(counts, tests))
        findings.tables["counts"] = pd.DataFrame(
            {
                "language": name,
                "order": order,
                "count": counts[name][order],
                "expected": tests[name].get("expected", {}).get(order),
                "adjacent": adjacent[name][order],
            }
            for name in counts
            for order in self.structure.cells
        )
        self._show(
            findings,
            "orders",
            counts,
            "Orders by precedence. The last two columns are in no cell.",
            apart=True,
        )
        for name in counts:
            findings.finding(self._sentence(counts[name], tests[name]), name)
        caption = (
            "χ² is Pearson's, without and with Yates' correction; Fisher's two-sided test is given"
            " where an expected count is under 5. An odds ratio over 1 favours the harmonic"
            " orders. These test harmony only; direct p is the one-sided binomial test of"
            f" {self.structure.gap} against {self.structure.rival}."
        )
        findings.table("count_tests", _test_table(tests), caption)
        _, lower, complement = self.structure.nodes
        self._show(
            findings,
            "orders_adjacent",
            adjacent,
            f"The stricter reading: {lower} directly beside {complement}.",
        )
        stricter = {name: self._tests(cells) for name, cells in adjacent.items()}
        findings.table(
            "count_tests_adjacent",
            _test_table(stricter),
            "Tests on the stricter reading",
            folded=True,
        )
        self._compare_with_published(findings, tests)
        self.audit.report(findings, counts)
        self._report_losses(findings, tallies)

    def _show(
        self,
        findings: Findings,
        name: str,
        counts: Mapping[str, Mapping[str, int]],
        caption: str,
        apart: bool = False,
    ) -> None:
        upper, lower, complement = (node.lower() for node in self.structure.nodes)
        split = [f"{complement}-{upper}-{lower}", f"{lower}-{upper}-{complement}"] * apart
        rows = [
            {"language": language}
            | {order: cells.get(order, 0) for order in [*self.structure.cells, *split]}
            for language, cells in counts.items()
        ]
        findings.table(name, pd.DataFrame(rows), caption)

    def _tests(self, counts: Mapping[str, int]) -> dict[str, Any]:
        structure = self.structure
        orders = [
            [structure.order(upper, lower) for lower in (True, False)] for upper in (True, False)
        ]
        found = association([[counts.get(order, 0) for order in row] for row in orders])
        if found is None:
            return {"verdict": UNTESTABLE}
        gap, rival = counts.get(structure.gap, 0), counts.get(structure.rival, 0)
        expected = {
            orders[row][column]: found.expected[row][column] for row in (0, 1) for column in (0, 1)
        }
        direct, reverse = rarer_than(gap, rival), rarer_than(rival, gap)
        p = found.p_yates if found.fisher_p is None else found.fisher_p
        is_short = gap < expected[structure.gap] and p < self.alpha
        if direct is not None and direct < self.alpha:
            verdict = "as predicted" if is_short else "rarer than its rival only"
        elif reverse is not None and reverse < self.alpha:
            verdict = "against the prediction"
        else:
            verdict = "harmony only" if is_short else "inconclusive"
        return {
            "expected": expected,
            "expected_in_gap": expected[structure.gap],
            "chi2": found.chi2,
            "p": found.p,
            "chi2_yates": found.chi2_yates,
            "p_yates": found.p_yates,
            "fisher_p": found.fisher_p,
            "odds_ratio": found.odds_ratio,
            "low": found.low,
            "high": found.high,
            "interval": found.interval,
            "direct_p": direct,
            "verdict": verdict,
        }

    def _sentence(self, counts: Mapping[str, int], tests: dict[str, Any]) -> str:
        gap, rival = self.structure.gap, self.structure.rival
        total = sum(counts.get(order, 0) for order in self.structure.cells)
        start = (
            f"{gap} has {counts.get(gap, 0):,} of the {total:,} cases, and {rival} has"
            f" {counts.get(rival, 0):,}."
        )
        if tests["verdict"] == UNTESTABLE:
            return (
                f"{start} A row or column of the table is empty, so it is untestable, and no"
                " support for the prediction."
            )
        if tests["fisher_p"] is None:
            test = (
                f"χ² with Yates' correction {number(tests['chi2_yates'])},"
                f" {p_equals(tests['p_yates'])}"
            )
        else:
            test = f"cells are sparse; Fisher's {p_equals(tests['fisher_p'])}"
        direct = (
            "cannot be compared"
            if tests["direct_p"] is None
            else f"give {p_equals(tests['direct_p'])}"
        )
        return (
            f"{start} Independent orders would put {number(tests['expected_in_gap'])} in the gap"
            f" ({test}; odds ratio {number(tests['odds_ratio'])}, 95% interval"
            f" {interval(tests['low'], tests['high'])}). Directly, the two orders {direct}."
            f" Verdict: {tests['verdict']}."
        )

    def _headline(
        self, counts: Mapping[str, Counter[str]], tests: Mapping[str, dict[str, Any]]
    ) -> str:
        gap, rival = self.structure.gap, self.structure.rival
        phrases = {
            "as predicted": f"It is reliably rarer than both chance and {rival} in",
            "rarer than its rival only": (
                f"It is reliably rarer than {rival}, but not than chance, in"
            ),
            "harmony only": f"It is reliably rarer than chance, but not than {rival}, in",
            "against the prediction": (
                f"Against the prediction, it is more frequent than {rival} in"
            ),
            "inconclusive": "The counts are inconclusive in",
            UNTESTABLE: "The table is untestable, with an empty row or column, in",
        }
        cases = sum(cells[order] for cells in counts.values() for order in self.structure.cells)
        sentences = [
            f"The order {gap} makes up {sum(c[gap] for c in counts.values()):,} of {cases:,} cases."
        ]
        for verdict, phrase in phrases.items():
            if names := [name for name in tests if tests[name]["verdict"] == verdict]:
                sentences.append(f"{phrase} {listing(names)}.")
        return " ".join(sentences)

    def _compare_with_published(
        self, findings: Findings, ours: Mapping[str, dict[str, Any]]
    ) -> None:
        published = self.settings.published
        if not published:
            return
        tests = {name: self._tests(cells) for name, cells in published.items()}
        self._show(findings, "published_orders", published, "The published counts.")
        findings.table(
            "published_tests",
            _test_table(tests),
            "The same tests on the published counts",
            folded=True,
        )
        differing = [
            f"{name} (here {ours[name]['verdict']}, there {tests[name]['verdict']})"
            for name in tests
            if name in ours and ours[name]["verdict"] != tests[name]["verdict"]
        ]
        if differing:
            findings.finding(
                f"The verdict differs from that on the published counts in {listing(differing)}.",
                "Comparison",
            )
        elif tests.keys() & ours.keys():
            findings.finding("Each verdict agrees with that on the published counts.", "Comparison")

    def _report_losses(self, findings: Findings, tallies: Mapping[str, Tally]) -> None:
        findings.section("What the counts leave out")
        corpora = []
        for language in self.languages:
            facts = language.describe()
            findings.made_with("corpora", language.name, facts)
            dropped = "; ".join(f"{n:,} {reason}" for reason, n in facts["dropped"].items())
            repeats = "not looked for" if facts["repeats"] is None else facts["repeats"]
            sizes = {name: facts[name] for name in ("sentences", "words")}
            corpora.append(
                {
                    "language": language.name,
                    **sizes,
                    "repeats_left_out": repeats,
                    "not_parsed": dropped,
                }
            )
        findings.table(
            "corpora",
            pd.DataFrame(corpora),
            "The corpora. Repeats are looked for in parsed text, or where the study sets `unique`.",
        )
        excluded = pd.DataFrame(
            [
                (name, reason, order, n)
                for name in tallies
                for (order, reason, _), n in tallies[name].items()
                if reason
            ],
            columns=["language", "reason", "order", "count"],
        )
        table = excluded.pivot_table(
            "count", ["language", "reason"], "order", "sum", 0
        ).reset_index()
        findings.table(
            "excluded", table, "Matches left out, by order and the first reason that applies."
        )
        patterns = [
            (lang.name, "; ".join(filter(None, lang.parts.values()))) for lang in self.languages
        ]
        caption = f"The Grew patterns, on {self.structure.scheme.upper()} trees"
        findings.table(
            "patterns",
            pd.DataFrame(patterns, columns=["language", "pattern"]),
            caption,
            folded=True,
        )


def _kept(tally: Tally, adjacent: bool = False) -> Counter[str]:
    counts = Counter[str]()
    for (order, reason, is_adjacent), count in tally.items():
        counts[order] += count if reason is None and (is_adjacent or not adjacent) else 0
    return counts


def _test_table(tests: Mapping[str, dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame({"language": name} | found for name, found in tests.items())
    return table[[*table.columns.drop(["verdict", "expected"], errors="ignore"), "verdict"]]
