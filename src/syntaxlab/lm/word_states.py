"""Users' sentences into arrays of their words' hidden states."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntaxlab.arguments import shown
from syntaxlab.errors import InputError, counted, warn
from syntaxlab.lm.tokens import unknown_spans
from syntaxlab.progress import Progress
from syntaxlab.trees.joining import join_regions
from syntaxlab.trees.scripts import is_unspaced
from syntaxlab.trees.sentence import Passage, Sentence, split_words
lazy from syntaxlab.lm.states import Aligned, StateReader

type Readable = str | Sentence | Iterable[str | Sequence[str] | Sentence]


@dataclass(frozen=True, eq=False, repr=False)
class WordStates:
    """The hidden states of one sentence."""

    text: str
    """What the model read."""
    words: list[str]
    layers: list[int]
    states: NDArray[np.float32]
    """Layers × words × size, in the order of `layers` and `words`."""

    def __repr__(self) -> str:
        layers, words, size = self.states.shape
        shape = f"{counted(layers, 'layer')} × {counted(words, 'word')} × {size}"
        return f"<WordStates of {self.text[:60]!r}: {shape}>"


class Worded(NamedTuple):
    words: list[str]
    """These differ from the passage's own where words are fused, as "de le" is in "du"."""
    passage: Passage


def as_worded(sentences: Readable, leading_space: bool) -> list[Worded]:
    if isinstance(sentences, str | Sentence):
        sentences = [sentences]
    worded = [_worded(sentence, number) for number, sentence in enumerate(sentences, 1)]
    return list(map(_after_space, worded)) if leading_space else worded


def _worded(sentence: object, number: int) -> Worded:
    if isinstance(sentence, Sentence):
        words = [word.form for word in sentence.words]
        if set(words) == {"_"}:
            raise InputError(f"Sentence {number} cannot be read: its treebank has no text.")
        return Worded(words, sentence.passage)
    if isinstance(sentence, str):
        passage = split_words(sentence)
        if any(map(is_unspaced, sentence)):
            warn(
                "In a script without spaces, a whole run of text is taken for one word. "
                "Give each sentence as a list of its words."
            )
        return Worded(passage.words, passage)
    if isinstance(sentence, list | tuple) and all(map(_is_word, sentence)):
        return Worded(list(sentence), join_regions(sentence))
    raise InputError(
        f"Sentence {number} must be text, a list of words that are not blank, or a treebank's "
        f"sentence, not {shown(sentence)}."
    )


def _is_word(word: object) -> bool:
    return isinstance(word, str) and bool(word.strip())


def _after_space(sentence: Worded) -> Worded:
    text, spans = sentence.passage
    shifted = tuple((start + 1, end + 1) for start, end in spans)
    return Worded(sentence.words, Passage(" " + text, shifted))


def word_states(
    reader: StateReader, sentences: Sequence[Worded], layers: Sequence[int] | None
) -> list[WordStates]:
    """One for each sentence, in order. All are checked before the model runs."""
    chosen = list(range(reader.depth + 1) if layers is None else layers)
    reader.check_layers(chosen)
    aligned = [_aligned(reader, each, number) for number, each in enumerate(sentences, 1)]
    found = {}
    with Progress("Hidden states", len(aligned), "sentences") as bar:
        for members, by_layer in reader.read(aligned, chosen):
            if len({states.shape for states in by_layer}) > 1:
                raise InputError("These layers differ in size. Ask for one at a time.")
            batch = np.stack([states.cpu().numpy() for states in by_layer])
            ends = np.cumsum([len(aligned[member].words) for member in members])
            for member, states in zip(members, np.split(batch, ends[:-1], axis=1), strict=True):
                words, passage = sentences[member]
                found[member] = WordStates(passage.text, words, list(chosen), states.copy())
            bar.update(len(members))
    return [found[index] for index in range(len(sentences))]


def _aligned(reader: StateReader, sentence: Worded, number: int) -> Aligned:
    text = sentence.passage.text
    usable, left_out = reader.align([sentence.passage])
    if not sentence.words:
        cause = "it is empty"
    elif left_out:
        cause = next(iter(left_out))
    elif usable[0].unknown:
        [encoded] = reader.network.encode([text])
        start, end = unknown_spans(text, encoded, reader.network.tokenizer.unk_token_id)[0]
        cause = f"the model has no token for {text[start:end]!r}"
    else:
        return usable[0]
    raise InputError(f"Sentence {number} ({text[:60]!r}) cannot be read: {cause}.")
