"""Serbian is written in two alphabets, letter for letter, and its parsers know the Latin one."""

import re

_CYRILLIC = "абвгдђежзијклљмнњопрстћуфхцчџшѐѝ"
_LATIN = [*"abvgdđežzijkl", "lj", "m", "n", "nj", *"oprstćufhcč", "dž", "š", "è", "ì"]
_LETTERS = dict(zip(_CYRILLIC, _LATIN, strict=True))
_LETTERS |= {letter.upper(): latin.title() for letter, latin in _LETTERS.items()}
_TABLE = str.maketrans(_LETTERS)
# In a word of capitals, both letters of a digraph are capitals.
_CAPITAL_DIGRAPH = re.compile("[ЉЊЏ](?=[Ѐ-Я])|(?<=[Ѐ-Я])[ЉЊЏ]")
# Russian, Ukrainian, Bulgarian and Macedonian each have far more letters that Serbian lacks.
_MOST_FOREIGN = 0.002

# Model-written. Only a parser of Serbian or a close relative gives these words these tags.
SAMPLE = "Ona je rekla da se vlada i banka nisu složile u petak, ali će razgovarati na sastanku."
SAMPLE_TAGS = {"je": "AUX", "da": "SCONJ", "se": "PRON", "i": "CCONJ", "u": "ADP", "na": "ADP"}


def could_be_serbian(text: str) -> bool:
    letters = re.findall("[\u0400-\u04ff]", text)
    foreign = sum(letter not in _LETTERS for letter in letters)
    return foreign <= _MOST_FOREIGN * len(letters)


def to_latin(text: str) -> str:
    text = _CAPITAL_DIGRAPH.sub(lambda letter: _LETTERS[letter[0]].upper(), text)
    return text.translate(_TABLE)
