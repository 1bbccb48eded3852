"""SQL for the values in a request. Whatever a user wrote reaches DuckDB as a parameter."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count

from syntaxlab.query.features import LABEL_PARTS, entry_pattern, place_of
from syntaxlab.query.lexicons import Lexicon
from syntaxlab.query.relations import BASIC, ENHANCED
from syntaxlab.query.sql import Sql, joined, parameter, sql, table
from syntaxlab.query.syntax import Entry, Lookup
from syntaxlab.trees.derived import needs
from syntaxlab.trees.rows import PIECE_SHIFT
from syntaxlab.trees.sentence import meta_pattern


def simplified(value: Sql, wanted: Sequence[str]) -> Sql:
    """`value` without the steps that cannot change whether it is one of `wanted`. DuckDB filters
    a bare column as it scans."""
    bare = value.unnormalised
    if bare is None or not all(map(has_one_spelling, wanted)):
        return value
    if bare.with_underscores is not None and "_" not in wanted:
        return bare.with_underscores
    return sql("({})", bare)


def has_one_spelling(text: str) -> bool:
    # Only these ASCII characters have a second spelling.
    return text.isascii() and not re.search("[;`K]", text)


def _normalised(value: Sql) -> Sql:
    return replace(sql("nfc_normalize({})", value), unnormalised=value)


def _without_underscores(column: Sql) -> Sql:
    return replace(sql("nullif({}, '_')", column), with_underscores=column)


def _first_group(text: Sql, pattern: Sql) -> Sql:
    return sql("nullif(regexp_extract({}, {}, 1), '')", text, pattern)


def _word_form(node: Sql, given: Sql, of_empty_node: Sql) -> Sql:
    form = sql(
        """CASE WHEN {node}.word > 0 THEN coalesce({given}, {node}.form)
            WHEN {node}.word IS NULL THEN {of_empty_node} END""",
        node=node,
        given=given,
        of_empty_node=of_empty_node,
    )
    return _normalised(form)


class Values:
    """Builds expressions, and remembers the columns and relations that they need."""

    def __init__(
        self,
        enhanced: bool,
        lexicons: Mapping[str, Lexicon] | None = None,
        only_placed: Collection[str] = (),
    ) -> None:
        self.only_placed = only_placed
        """The nodes that need no row of their own, if they are heads."""
        self.enhanced = enhanced
        self._given_lexicons = lexicons or {}
        self.lexicons: dict[str, Lexicon] = {}
        """Those that are read, by the name of their table."""
        self.derived: set[str] = set()
        self.corpus_fields: set[str] = set()
        self.definitions = ENHANCED if enhanced else BASIC
        self.columns = {"sentence", "key"}
        self.relations: list[str] = []
        self.unplaced: set[str] = set()
        """The features that are looked for in both FEATS and MISC."""
        self.written: set[str] = set()
        """Which of `form` and `lemma` are read."""
        self.reads_places = False
        """Whether any test or key reads a word's number, or its sentence's."""
        self._numbers = count()
        self.relation("nodes")

    @property
    def nodes(self) -> Sql:
        self.reads_places = True  # Only its number shows a row to be a word.
        return self.relation("nodes")

    @property
    def is_local(self) -> bool:
        reads_others = self.derived or "comments" in self.columns
        return not reads_others and set(self.relations) <= {"nodes", "linked"}

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def alias(self, prefix: str) -> Sql:
        return Sql(self.fresh(prefix))

    def text(self, value: str) -> Sql:
        return parameter(self.fresh("p"), str(value))

    def column(self, alias: Sql, name: str) -> Sql:
        self.columns.add(name)
        return sql("{}.{}", alias, Sql(name))

    def position(self, node: Sql) -> Sql:
        self.reads_places = True
        return sql("{}.position", node)

    def derived_column(self, alias: Sql, name: str) -> Sql:
        self.derived.add(name)
        self.columns.update(needs(name))
        if name == "passage":
            self.written.add("form")
        return sql("{}.{}", alias, Sql(name))

    def lexicon(self, name: str) -> Sql:
        own = f"lexicon{list(self._given_lexicons).index(name)}"
        self.lexicons[own] = self._given_lexicons[name]
        return table(own)

    def cell(self, row: Sql, entry: Entry | Lookup) -> Sql:
        number = list(self._given_lexicons[entry.lexicon].columns).index(entry.column)
        cell = sql("{}.cell{}", row, Sql(str(number)))
        return sql("{}::DOUBLE", cell) if entry.is_number else cell

    def of_corpus(self, sentence: Sql, name: str) -> Sql:
        return sql("{}[({} >> {}) + 1]", self._by_piece(name), sentence, Sql(str(PIECE_SHIFT)))

    def distinct_of_corpus(self, name: str) -> Sql:
        return sql("SELECT DISTINCT unnest({})", self._by_piece(name))

    def _by_piece(self, name: str) -> Sql:
        self.corpus_fields.add(str(name))
        return Sql(f"getvariable('corpus_{name}')")

    def relation(self, name: str) -> Sql:
        if name not in self.relations:
            for used in self.definitions[name].uses:
                self.relation(used)
            self.columns.update(self.definitions[name].columns)
            self.relations.append(name)
        return table(name)

    def preamble(self) -> str:
        # Inlining `nodes` lets each use filter the scan for itself.
        inline = dict.fromkeys(["edges", "linked", "nodes"], "NOT MATERIALIZED")
        how = {} if self.enhanced else inline
        named = [f"{r} AS {how.get(r, '')} ({self.definitions[r].sql})" for r in self.relations]
        return "WITH " + ",\n".join(named) + "\n"

    def feature(self, node: Sql, name: str) -> Sql:
        if name in ("form", "lemma", "textform", "wordform"):
            self.columns.add("form")
            self.written.add("lemma" if name == "lemma" else "form")
        self.reads_places |= name in ("__id__", "textform", "wordform")
        match name:
            case "form":
                return _normalised(self.column(node, "form"))
            case "lemma" | "upos" | "xpos" | "feats" | "deprel":
                return self._stored(node, str(name))
            case "position":
                return self.position(node)
            case "__id__":
                return sql("coalesce({}, {}.word::TEXT)", self.column(node, "id"), node)
            case "textform":
                parts = self.relation("multiword_parts")
                written = sql("(SELECT written FROM {} p WHERE p.key = {}.key)", parts, node)
                return _word_form(node, written, Sql("'_'"))
            case "wordform":
                return _word_form(node, self._listed(node, name), Sql("'__EMPTY__'"))
        return _normalised(self._listed(node, name))

    def _stored(self, node: Sql, name: str) -> Sql:
        if name == "deprel":
            self.columns.add("head_key")  # So that a sentence that is only tagged is refused.
        return _normalised(_without_underscores(self.column(node, name)))

    def _listed(self, node: Sql, name: str) -> Sql:
        columns, key = place_of(str(name))
        if len(columns) > 1:
            self.unplaced.add(key)
        pattern = self.text(entry_pattern(key))
        found = [_first_group(self.column(node, column), pattern) for column in columns]
        return sql("coalesce({})", joined(", ", found))

    def label_part(self, label: Sql, name: str) -> Sql:
        if name == "label":
            return _normalised(label)
        if name == "enhanced":
            return sql("if(starts_with({}, 'E:'), 'yes', NULL)", label)
        if self.enhanced:
            label = sql("regexp_replace({}, '^E:', '')", label)
        return _normalised(_first_group(label, Sql(f"'{LABEL_PARTS[name]}'")))

    def distinct_features(self, name: str) -> Sql:
        """A query for every value that nodes have for the feature `name`."""
        return sql("SELECT DISTINCT {} FROM {} n", self.feature(Sql("n"), name), self.nodes)

    def distinct_label_parts(self, name: str) -> Sql:
        """A query for every value that edges have for the part `name` of their label."""
        labels = sql("(SELECT DISTINCT label FROM {})", self.relation("edges"))
        return sql("SELECT DISTINCT {} FROM {}", self.label_part(Sql("label"), name), labels)

    def metadata(self, anchor: Sql, name: str) -> Sql:
        comments = self.column(anchor, "comments")
        pattern = self.text(meta_pattern(name))
        return _normalised(sql("regexp_extract_all({}, {}, 1)[-1]", comments, pattern))

    def shape(self, sentence: Sql, name: str) -> Sql:
        """`global.is_tree` and its like are features that are there when they hold."""
        if name == "words":
            lengths = self.relation("lengths")
            return sql("(SELECT words FROM {} l WHERE l.sentence = {})", lengths, sentence)
        # The reader has refused cycles, and Grew judges shape by basic edges alone.
        self.columns.add("head_key")  # A sentence that is only tagged has no shape.
        holds = Sql("false" if name.endswith("cyclic") else "true")
        if name.endswith("projective"):
            holds = sql("{} NOT IN (FROM {})", sentence, self.relation("gapped"))
        elif name.endswith("tree") and self.enhanced:
            with_empty_nodes = sql("SELECT sentence FROM {} WHERE word IS NULL", self.nodes)
            holds = sql("{} NOT IN ({})", sentence, with_empty_nodes)
        wanted = Sql("False" if "_not_" in name else "True")
        return sql("if(({}) = {}, 'yes', NULL)", holds, wanted)
