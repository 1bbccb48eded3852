"""Random requests, and sentences that they can match."""

import re

from generators import conllu_sentences
from hypothesis import strategies as st


@st.composite
def blocks(draw, outer, edge_prefix):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    new = draw(
        st.lists(st.sampled_from(["A", "B", "C$", "D"]), max_size=2 if outer else 3, unique=True)
    )
    names, clauses, edges = sorted({*outer, *new}), [f"{name} []" for name in new], []
    for _ in range(draw(st.integers(0, 3)) if names else 0):
        a, b, edge = pick(*names), pick(*names), f"{edge_prefix}{len(edges)}"
        arrow = pick(
            "->", "-[obj]->", "-[^obj|mod]->", "-[1=comp, !deep]->", "-[2<>obj]->", '-[re"c.*"]->'
        )
        features = pick(
            "upos=N", "upos<>N|PUNCT", "!Case", "Case=Nom/upos=V", "lemma", "form=/a|é/", "lemma<>a"
        )
        options = [f"{a} [{features}]|[form=b]", f"{edge}: {a} {arrow} {b}", f"{edge}: {a} -> {b}"]
        options += [
            f"{a} {arrow} *",
            f"* {arrow} {a}",
            f"{a} {pick('<', '<<', '>', '>>', '->>')} {b}",
        ]
        options += [
            f"{a}.Case {pick('=', '<>')} {b}.Case",
            f"delta({a},{b}) {pick('>= 2', '= -1')}",
        ]
        size = pick("proj_size", "height", "constituent_size", "cont_proj_size")
        options += [
            f"{size}({a}) > 1",
            f"{size}({a}) {pick('<', '=')} {pick('height', 'proj_size')}({b})",
            f"{a}.position + 1 >= {b}.position - {size}({b})",
            f"count {{ {a} -> K }} = {pick(0, 1)}",
            f'{a}.deprel[sep=":", index=0] = comp',
            f"{a} [{pick('lemma=lex.word', 'form=lex.word, upos=lex.tag', 'form<>lex.word')}]",
            pick("lex.tag = V", "lex.weight > 1"),
        ]
        if edges:
            e, f = pick(*edges), pick(*edges)
            options += [
                f"{e} {pick('<<', '<>', '><')} {f}",
                f"{a} << {e}",
                f"{e}.label = {f}.label",
            ]
        clauses.append(pick(*options))
        edges += [edge] * clauses[-1].startswith(f"{edge}:")
    return names, "{ " + "; ".join(clauses) + " }"


LEXICON = "\n#BEGIN lex\nword\ttag\tweight\n%--\na\tN\t1\na\tV\t1\né\tV\t2.5\n#END\n"


@st.composite
def requests(draw):
    names, pattern = draw(blocks([], "e"))
    kinds = draw(st.lists(st.sampled_from(["with", "without"]), max_size=2))
    filters = [f"{kind} {draw(blocks(names, 'f'))[1]}" for kind in kinds]
    return " ".join(["pattern", pattern, *filters]) + LEXICON


SENTENCES = conllu_sentences(
    ["a", "b", "é", "_"],
    ["N", "V", "PUNCT"],
    ["obj", "mod", "conj:coord", "comp:obj", "comp:aux@pass"],
    ["_", "Case=Nom", "Case=Acc"],
    5,
).map(lambda text: re.sub(r"(?m)^(\d+)\t_", r"\1\tA", text))  # Or it would count as wordless.
