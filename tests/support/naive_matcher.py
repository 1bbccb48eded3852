"""Grew's semantics on basic trees, by trying every assignment of words to names."""

import re
from itertools import product

from syntaxlab.query.syntax import Edge, Field, Measure, Node, Relation


def count(request, sentence):
    return sum(
        all(_holds(block, sentence, nodes, edges) for block in request.required)
        and not any(_holds(block, sentence, nodes, edges) for block in request.excluded)
        for nodes, edges in _assignments(request.pattern, sentence, {}, {})
    )


def _holds(block, sentence, nodes, edges):
    return any(True for _ in _assignments(block, sentence, nodes, edges))


def _assignments(block, sentence, bound, outer_edges):
    new = [str(name) for name in block.nodes if name not in bound]
    for words in product(range(len(sentence.words) + 1), repeat=len(new)):
        nodes = bound | dict(zip(new, words, strict=True))
        distinct = [word for name, word in nodes.items() if not name.endswith("$")]
        edges = outer_edges | {str(e.name): (nodes[e.source], nodes[e.target]) for e in block.edges}
        fits = (_fits(clause, sentence, nodes, edges) for clause in block.clauses)
        if len(set(distinct)) == len(distinct) and all(fits):
            yield nodes, edges


def _fits(clause, sentence, nodes, edges):
    if isinstance(clause, Node):

        def chain(tests):
            there = [t for t in tests if _value(t.left, sentence, nodes, edges) is not None]
            return _fits((there or tests[-1:])[0], sentence, nodes, edges)

        return any(all(map(chain, chains)) for chains in clause.alternatives)
    if isinstance(clause, Edge):
        return any(
            nodes.get(clause.source, word.head) == word.head
            and nodes.get(clause.target, n) == n
            and all(
                _fits(t, sentence, nodes, {str(clause.name): (word.head, n)}) for t in clause.tests
            )
            for n, word in enumerate(sentence.words, 1)
        )
    if isinstance(clause, Relation):
        return _related(clause, sentence, nodes, edges)
    left, right = _value(clause.left, sentence, nodes, edges), clause.right
    if right is None or left is None:
        return (left is None) == (clause.sign == "absent")
    if isinstance(right, Field):
        right = (_value(right, sentence, nodes, edges),)
        if right == (None,):
            return False
    if clause.sign in ("=", "<>"):
        equal = right.fullmatch(left) if isinstance(right, re.Pattern) else str(left) in right
        return bool(equal) == (clause.sign == "=")
    bound = int(right[0])
    return {"<": left < bound, "<=": left <= bound, ">": left > bound, ">=": left >= bound}[
        clause.sign
    ]


def _related(clause, sentence, nodes, edges):
    if clause.right in nodes:
        a, b = nodes[clause.left], nodes[clause.right]
        return {"<": a + 1 == b, "<<": a < b, "->>": b in sentence.phrase(a)}[str(clause.sign)]
    outer = set(range(*sorted(edges[clause.right])))
    if clause.left in nodes:
        return {nodes[clause.left] - 1, nodes[clause.left]} <= outer
    inner = set(range(*sorted(edges[clause.left])))
    crossing = bool(inner & outer and inner - outer and outer - inner)
    return {"<<": inner <= outer, "<>": not inner & outer, "><": crossing}[str(clause.sign)]


def _value(value, sentence, nodes, edges):
    if isinstance(value, Measure):
        words = [nodes[name] for name in value.nodes]
        if value.function == "proj_size":
            return sum(
                n == 0 or sentence.word(n).upos != "PUNCT" for n in sentence.phrase(words[0])
            )
        return words[1] - words[0] if value.function == "delta" else abs(words[1] - words[0])
    if value.owner in edges:
        label = sentence.word(edges[value.owner][1]).deprel
        shallow, _, deep = label.partition("@")
        main, _, subtype = shallow.partition(":")
        return {"label": label, "1": main, "2": subtype, "deep": deep}[str(value.name)] or None
    if nodes[value.owner] == 0:
        return "__0__" if value.name == "form" else None
    word = sentence.word(nodes[value.owner])
    features = dict(item.split("=") for item in word.feats.split("|") if item != "_")
    features |= {
        "form": word.form,
        "upos": word.upos,
        "lemma": word.lemma if word.lemma != "_" else None,
    }
    return features.get(str(value.name))
