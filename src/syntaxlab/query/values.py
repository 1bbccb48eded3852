"""SQL for the values in a request. Whatever a user wrote reaches DuckDB as a parameter."""

import re
from collections.abc import Sequence
from itertools import count

from syntaxlab.query.features import entry_pattern, place_of
from syntaxlab.query.relations import BASIC, ENHANCED
from syntaxlab.trees.sentence import meta_pattern

_LABEL_PARTS = {"1": "^([^:@]*)", "2": "^[^:@]*:([^@]*)", "deep": "@(.*)"}


def used_parameters(sql: str, parameters: dict[str, str]) -> dict[str, str]:
    """DuckDB refuses a parameter that the query does not mention."""
    return {name: parameters[name] for name in re.findall(r"\$(p\d+)", sql)}


def simplified(value: str, wanted: Sequence[str]) -> str:
    """`value` without the steps that cannot change whether it is one of `wanted`. DuckDB filters
    a bare column as it scans."""
    # Only these ASCII characters have a second spelling.
    if all(text.isascii() and not re.search("[;`K]", text) for text in wanted):
        value = value.removeprefix("nfc_normalize")
    column = re.fullmatch(r"\(nullif\(([\w.]+), '_'\)\)", value)
    return column[1] if column and "_" not in wanted else value


class Values:
    """Builds expressions, and remembers the parameters, columns and relations that they need."""

    def __init__(self, enhanced: bool) -> None:
        self.enhanced = enhanced
        self.definitions = ENHANCED if enhanced else BASIC
        self.parameters: dict[str, str] = {}
        self.columns = {"sentence", "key"}
        self.relations: list[str] = []
        self.unplaced: set[str] = set()
        """The features that are looked for in both FEATS and MISC."""
        self.written: set[str] = set()
        """Which of `form` and `lemma` are read."""
        self._numbers = count()

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def text(self, value: str) -> str:
        name = self.fresh("p")
        self.parameters[name] = str(value)
        return f"${name}"

    def column(self, alias: str, name: str) -> str:
        self.columns.add(name)
        return f"{alias}.{name}"

    def relation(self, name: str) -> str:
        if name not in self.relations:
            for used in self.definitions[name].uses:
                self.relation(used)
            self.columns.update(self.definitions[name].columns)
            self.relations.append(name)
        return name

    def preamble(self) -> str:
        # Inlining `nodes` lets each use filter the scan for itself.
        inline = dict.fromkeys(["edges", "linked", "nodes"], "NOT MATERIALIZED")
        how = {} if self.enhanced else inline
        named = [f"{r} AS {how.get(r, '')} ({self.definitions[r].sql})" for r in self.relations]
        return "WITH " + ",\n".join(named) + "\n"

    def feature(self, node: str, name: str) -> str:
        if name in ("form", "lemma", "textform", "wordform"):
            self.columns.add("form")
            self.written.add("lemma" if name == "lemma" else "form")
        match name:
            case "form":
                return f"nfc_normalize({self.column(node, 'form')})"
            case "lemma" | "upos" | "xpos":
                return f"nfc_normalize(nullif({self.column(node, str(name))}, '_'))"
            case "__id__":
                return f"coalesce({self.column(node, 'id')}, {node}.word::TEXT)"
            case "textform":
                parts = self.relation("multiword_parts")
                written = f"(SELECT written FROM {parts} p WHERE p.key = {node}.key)"
                return self._word_form(node, f"coalesce({written}, {node}.form)", "'_'")
            case "wordform":
                given = self._listed(node, name)
                return self._word_form(node, f"coalesce({given}, {node}.form)", "'__EMPTY__'")
        return f"nfc_normalize({self._listed(node, name)})"

    def _word_form(self, node: str, of_word: str, of_empty_node: str) -> str:
        return f"""nfc_normalize(CASE WHEN {node}.word > 0 THEN {of_word}
            WHEN {node}.word IS NULL THEN {of_empty_node} END)"""

    def _listed(self, node: str, name: str) -> str:
        columns, key = place_of(str(name))
        if len(columns) > 1:
            self.unplaced.add(key)
        pattern = self.text(entry_pattern(key))
        found = (
            f"nullif(regexp_extract({self.column(node, c)}, {pattern}, 1), '')" for c in columns
        )
        return f"coalesce({', '.join(found)})"

    def label_part(self, label: str, name: str) -> str:
        if name == "label":
            return f"nfc_normalize({label})"
        if name == "enhanced":
            return f"if(starts_with({label}, 'E:'), 'yes', NULL)"
        bare = f"regexp_replace({label}, '^E:', '')" if self.enhanced else label
        return f"nfc_normalize(nullif(regexp_extract({bare}, '{_LABEL_PARTS[name]}', 1), ''))"

    def metadata(self, anchor: str, name: str) -> str:
        values = (
            f"regexp_extract_all({self.column(anchor, 'comments')},"
            f" {self.text(meta_pattern(name))}, 1)"
        )
        return f"nfc_normalize({values}[-1])"

    def shape(self, sentence: str, name: str) -> str:
        """`global.is_tree` and its like are features that are there when they hold."""
        if name == "words":
            return f"(SELECT words FROM {self.relation('lengths')} l WHERE l.sentence = {sentence})"
        # The reader has refused cycles, and Grew judges shape by basic edges alone.
        self.columns.add("head_key")  # A sentence that is only tagged has no shape.
        holds = "false" if name.endswith("cyclic") else "true"
        if name.endswith("projective"):
            holds = f"{sentence} NOT IN (FROM {self.relation('gapped')})"
        elif name.endswith("tree") and self.enhanced:
            holds = f"{sentence} NOT IN (SELECT sentence FROM nodes WHERE word IS NULL)"
        return f"if(({holds}) = {'_not_' not in name}, 'yes', NULL)"
