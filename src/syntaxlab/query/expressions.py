"""SQL for what a value comes to in a match, which is NULL if it is missing."""

from typing import Protocol

from syntaxlab.query.scope import Join, Scope
from syntaxlab.query.sql import ROWS, Sql, all_of, joined, select, sql
from syntaxlab.query.syntax import (
    CONTEXTS,
    CORPUS,
    GLOBAL,
    META,
    SIZES,
    Aggregate,
    Binned,
    Block,
    Constant,
    Entry,
    Field,
    Kind,
    Lookup,
    Measure,
    Operation,
    RandomLength,
    Split,
    Value,
    kind_of,
)
from syntaxlab.query.values import Values
from syntaxlab.trees.derived import RANDOM_LENGTH

AMBIGUOUS = "A match fits rows of a lexicon that differ in "
_SQL_TYPES = {Kind.INTEGER: Sql("BIGINT"), Kind.REAL: Sql("DOUBLE")}


class Matcher(Protocol):
    """For the values that have clauses inside them."""

    def within(self, block: Block, outer: Scope) -> tuple[Scope, Join]: ...

    def rows_of(self, lexicon: str, scope: Scope) -> tuple[Scope, Join]: ...


def as_number(value: Sql) -> Sql:
    return sql("TRY_CAST({} AS DOUBLE)", value)


def written(number: Sql) -> Sql:
    """As 3 and not 3.0, and without the last digits' noise."""
    return sql(r"regexp_replace((round({}, 9) + 0.0)::TEXT, '\.0$', '')", number)


class Expressions:
    def __init__(self, values: Values, matcher: Matcher) -> None:
        self.values = values
        self.matcher = matcher

    def of(self, value: Value, scope: Scope) -> Sql:
        match value:
            case Field():
                return self._field(value, scope)
            case Measure():
                return self._measure(value, scope)
            case RandomLength(orders):
                return self._of_sentence(f"{RANDOM_LENGTH}{orders}", scope)
            case Entry() | Lookup():
                return self._from_lexicon(value, scope)
            case Binned() | Split():
                return self._with_options(value, scope)
        computed = self._computed(value, scope)
        kind = kind_of(value, scope.nodes)
        return sql("TRY_CAST({} AS {})", computed, _SQL_TYPES[kind]) if kind.is_number else computed

    def text(self, value: Value, scope: Scope) -> Sql:
        found = self.of(value, scope)
        return (
            written(found) if kind_of(value, scope.nodes) is Kind.REAL else sql("{}::TEXT", found)
        )

    def _field(self, field: Field, scope: Scope) -> Sql:
        if field.owner in scope.nodes:
            return self.values.feature(scope.nodes[field.owner], field.name)
        if field.owner == GLOBAL:
            return self.values.shape(scope.sentence, field.name)
        if field.owner == META:
            return _at_anchor(self.values.metadata(Sql("m"), field.name), scope)
        if field.owner == CORPUS and CORPUS not in scope.labels:
            return self.values.of_corpus(scope.sentence, field.name)
        if field.name in ("length", "delta"):
            return _offset(self.values, field.name, *scope.ends[field.owner])
        return self.values.label_part(scope.labels[field.owner], field.name)

    def _measure(self, measure: Measure, scope: Scope) -> Sql:
        aliases = [scope.nodes[name] for name in measure.nodes]
        function = str(measure.function)
        if function in SIZES:
            return self.values.derived_column(aliases[0], function)
        if function in CONTEXTS:
            return self._context(function, aliases or list(scope.nodes.values()), scope)
        if function == "text":
            return self._phrase(aliases[0], scope)
        return (
            _offset(self.values, function, *aliases)
            if aliases
            else self._of_sentence(function, scope)
        )

    def _of_sentence(self, name: str, scope: Scope) -> Sql:
        return _at_anchor(self.values.derived_column(Sql("m"), name), scope)

    def _phrase(self, node: Sql, scope: Scope) -> Sql:
        start, end, gapped = (
            self.values.derived_column(node, name)
            for name in ("phrase_start", "phrase_end", "gapped_phrase")
        )
        passage = self._of_sentence("passage", scope)
        return sql("coalesce({}, {}[{} + 1 : {}])", gapped, passage, start, end)

    def _context(self, part: str, nodes: list[Sql], scope: Scope) -> Sql:
        """With no word in the match, the hit is the whole sentence."""
        passage = self._of_sentence("passage", scope)
        starts = [self.values.derived_column(node, "word_start") for node in nodes]
        ends = [self.values.derived_column(node, "word_end") for node in nodes]
        start = sql("coalesce(least({}), 0)", joined(", ", [*starts, Sql("NULL")]))
        end = sql("coalesce(greatest({}), 1 << 30)", joined(", ", [*ends, Sql("NULL")]))
        template = {
            "left": "rtrim(left({passage}, {start}))",
            "hit": "{passage}[{start} + 1 : {end}]",
            "right": "ltrim(substring({passage}, {end} + 1))",
        }[part]
        return sql(template, passage=passage, start=start, end=end)

    def _computed(self, value: Constant | Operation | Aggregate, scope: Scope) -> Sql:
        if isinstance(value, Constant):
            return self.values.text(value.text)
        if isinstance(value, Aggregate):
            return self._aggregate(value, scope)
        if value.function == "lower":
            return sql("lower({})", self.text(value.operands[0], scope))
        numbers = [as_number(self.of(operand, scope)) for operand in value.operands]
        template = {"abs": "abs({})", "+": "({} + {})", "-": "({} - {})"}[str(value.function)]
        return sql(template, *numbers)

    def _aggregate(self, aggregate: Aggregate, scope: Scope) -> Sql:
        inner, join = self.matcher.within(aggregate.block, scope)
        value = as_number(self.of(aggregate.value, inner)) if aggregate.value else Sql("1")
        if join.tables:
            each = select(sql("{} AS value", value), join.tables, join.conditions)
            function = {"count": "sum", "mean": "avg"}.get(aggregate.function, aggregate.function)
            found = sql("(SELECT {}(value) FROM ({}))", Sql(str(function)), each)
        else:
            found = sql("if({}, {}, NULL)", all_of(join.conditions), value)
        return sql("coalesce({}, 0)", found) if aggregate.function in ("count", "sum") else found

    def _from_lexicon(self, value: Entry | Lookup, scope: Scope) -> Sql:
        if isinstance(value, Lookup):
            alias = self.values.alias("l")
            rows = sql("{} {}", self.values.lexicon(value.lexicon), alias)
            cell = self.values.cell(alias, value)
            has_word = sql("{}.cell0 = {}", alias, self.text(value.value, scope))
            return sql("({})", select(sql("min({})", cell), [rows], [has_word]))
        if value.lexicon in scope.rows:
            return self.values.cell(scope.rows[value.lexicon], value)
        inner, join = self.matcher.rows_of(value.lexicon, scope)
        only = sql(
            """if(min({cell}) <> max({cell}),
                error({cause} || min({cell}) || ' and ' || max({cell})), min({cell}))""",
            cell=self.of(value, inner),
            cause=self.values.text(f"{AMBIGUOUS}{value.lexicon}.{value.column}: "),
        )
        return sql("({})", select(only, join.tables, join.conditions))

    def _with_options(self, value: Binned | Split, scope: Scope) -> Sql:
        if isinstance(value, Binned):
            return _bin(as_number(self.of(value.value, scope)), value)
        place = Sql(str(value.index + 1 if value.index >= 0 else value.index))
        whole = self.text(value.value, scope)
        return sql("string_split({}, {})[{}]", whole, self.values.text(value.separator), place)


def _bin(number: Sql, bins: Binned) -> Sql:
    def constant(value: float | None, otherwise: str) -> Sql:
        return Sql(f"'{otherwise if value is None else value}'::DOUBLE")

    least, most = constant(bins.least, "-inf"), constant(bins.most, "inf")
    gap = constant(bins.gap, "")
    origin = least if bins.least is not None else constant(bins.most, "0")
    low = sql("({0} + {1} * floor(round((n - {0}) / {1}, 9)))", origin, gap)
    label = sql(
        """CASE WHEN n < {least} THEN ']-∞, ' || {least_text} || '['
            WHEN n >= {most} THEN '[' || {most_text} || ', +∞['
            ELSE '[' || {low} || ', ' || {high} || '[' END""",
        least=least,
        most=most,
        least_text=written(least),
        most_text=written(most),
        low=written(low),
        high=written(sql("least({} + {}, {})", low, gap, most)),
    )
    return sql("[{} FOR n IN [{}]][1]", label, number)


def _at_anchor(value: Sql, scope: Scope) -> Sql:
    template = "(SELECT {} FROM {} m WHERE m.word = 0 AND m.sentence = {})"
    return sql(template, value, ROWS, scope.sentence)


def _offset(values: Values, function: str, source: Sql, target: Sql) -> Sql:
    delta = sql("({} - {})", values.position(target), values.position(source))
    return delta if function == "delta" else sql("abs{}", delta)
