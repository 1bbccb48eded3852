"""Random trees, for property tests."""

from hypothesis import strategies as st


@st.composite
def head_lists(draw, longest=8, shortest=1):
    """The heads of a tree with one root, projective or not."""
    order = draw(st.permutations(range(1, draw(st.integers(shortest, longest)) + 1)))
    heads = {word: draw(st.sampled_from(order[:n])) if n else 0 for n, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@st.composite
def conllu_sentences(draw, forms, tags, labels, feats=("_",), longest=8):
    def pick(choices):
        return draw(st.sampled_from(choices))

    lines = [
        f"{n}\t{pick(forms)}\t{pick(forms)}\t{pick(tags)}\t_\t{pick(feats)}\t{head}\t"
        f"{pick(labels) if head else 'root'}\t_\t_\n"
        for n, head in enumerate(draw(head_lists(longest)), 1)
    ]
    return "".join(lines) + "\n"
