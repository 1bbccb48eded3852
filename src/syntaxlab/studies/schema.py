"""What a study file may say."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from syntaxlab.errors import suggest
from syntaxlab.items.templates import Template
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.probes.treebank import DEFAULT_TREEBANK
from syntaxlab.schema import Schema

Clauses = str | list[str]


class Pair(Schema):
    words: tuple[str, str] = Field(description="Two slots or fixed words of the template.")
    longer: str | None = Field(None, description="The condition predicted to be further apart.")
    margin: float | None = Field(
        None, gt=0, description="For a baseline: the largest difference that counts as none."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.longer is None) == (self.margin is None):
            raise ValueError("give `longer` for a prediction, or `margin` for a baseline.")
        if self.words[0] == self.words[1]:
            raise ValueError("a pair needs two different words.")
        return self


class ProbeSettings(Schema):
    treebank: str = DEFAULT_TREEBANK
    dev: str | None = Field(
        None, description="Where to choose the layer, if not the treebank's dev."
    )
    layer: int | None = Field(None, ge=0, description="By default, the one with the best dev UUAS.")
    rank: int = Field(128, ge=1)
    recipe: bool = Field(False, description="Train on Hewitt and Manning's slower schedule.")


class Robustness(Schema):
    layers: bool = Field(False, description="Repeat at every layer.")
    seeds: list[int] = Field([], description="Repeat with probes trained from these seeds.")
    ranks: list[int] = Field([], description="Repeat with probes of these ranks.")
    spearman: bool = Field(False, description="Repeat at the layer with the best Spearman.")
    untrained: bool = Field(False, description="Repeat with random weights.")


class PublishedEffect(Schema):
    pair: str
    term: str
    estimate: float
    se: float
    df: float
    t: float
    p: float


class PublishedMean(Schema):
    pair: str
    condition: str
    share_kept: float
    mean_distance: float


class Distances(Schema):
    condition: str = Field("condition", description="The template attribute that is compared.")
    levels: tuple[str, str] = Field(description="Its two values, coded −0.5 and +0.5.")
    unit: str = Field(description="The slot whose fillers replicate the comparison.")
    random: list[str] = Field([], description="Slots that get random intercepts and slopes.")
    pairs: dict[str, Pair] = Field(min_length=1)
    split_by: str | None = Field(None, description="An attribute for follow-up fits.")
    covariates: list[str] = Field([], description="Numeric attributes, such as log frequency.")
    outcomes: list[str] = Field([], description="Words whose attachment is measured, not filtered.")
    filter: bool = Field(True, description="Keep a pair only where the probe finds its path.")
    prune_above: float = Field(0.2, gt=0, le=1, description="Drop a random effect above this p.")
    probe: ProbeSettings = ProbeSettings()
    robustness: Robustness = Robustness()
    published: list[PublishedEffect] = Field([], description="Estimates to set beside ours.")
    published_means: list[PublishedMean] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, pair in self.pairs.items():
            if pair.longer not in (None, *self.levels):
                raise ValueError(f"pair {name}: `longer` must be one of the levels {self.levels}.")
        published = [row.pair for row in self.published] + [
            row.pair for row in self.published_means
        ]
        for name in set(published) - self.pairs.keys():
            raise ValueError(
                f"`published` names an unknown pair {name!r}. {suggest(name, self.pairs)}"
            )
        return self


class Structure(Schema):
    pattern: dict[str, str] = Field(
        description="Grew clauses, in parts that a language can replace."
    )
    factors: tuple[tuple[str, str], tuple[str, str]] = Field(
        description='Two head-dependent orders that share a node: [["AUX", "V"], ["V", "O"]].'
    )
    gap: str = Field(description='The order predicted to be missing, such as "v-o-aux".')
    exclude: dict[str, Clauses] = Field({}, description="By reason: clauses that rule a match out.")
    scheme: Literal["ud", "sud"] = Field("sud", description="The labels that the pattern uses.")
    max_words: int = Field(40, ge=1, description="Longer sentences are left out.")
    travels: dict[str, Clauses] = Field(
        {}, description="By head: clauses whose new nodes move with it."
    )
    stays_first: Clauses = Field(
        [], description="Clauses for phrases that the lower head stays after."
    )

    @property
    def nodes(self) -> tuple[str, str, str]:
        return (*self.factors[0], self.factors[1][1])

    def order(self, upper_first: bool, lower_first: bool) -> str:
        upper, lower, complement = (name.lower() for name in self.nodes)
        inner = f"{lower}-{complement}" if lower_first else f"{complement}-{lower}"
        return f"{upper}-{inner}" if upper_first else f"{inner}-{upper}"

    @property
    def cells(self) -> dict[str, tuple[bool, bool]]:
        """Each order, and whether the upper and the lower head come first in it."""
        sides = [(True, True), (False, False), (True, False), (False, True)]
        return {self.order(*side): side for side in sides}

    @property
    def rival(self) -> str:
        """The order with both heads on the other side from the gap's."""
        return self.order(*(not first for first in self.cells[self.gap]))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.factors[0][1] != self.factors[1][0] or len({n.lower() for n in self.nodes}) < 3:
            raise ValueError("the first factor's dependent must be the second factor's head.")
        if self.gap not in self.cells:
            raise ValueError(f"`gap` is not an order. {suggest(self.gap, self.cells)}")
        return self


class Language(Schema):
    corpus: list[str] = Field(
        min_length=1, description="Treebanks or stores; or text, with `parser`."
    )
    parser: str | None = Field(None, description="stanza:LANGUAGE, udpipe:FILE or command:COMMAND.")
    max_shards: int | None = Field(None, ge=1, description="Of each mc4: source.")
    max_sentences: int | None = Field(None, ge=1, description="Stop parsing after this many.")
    unique: bool | None = Field(
        None, description="Count repeats once. On by default for parsed text."
    )
    pattern: dict[str, str] = Field({}, description="Parts to replace or add.")
    loosen: dict[str, str] = Field({}, description="Parts to replace for reordered pairs only.")
    exclude: dict[str, Clauses] = Field({}, description="Exclusions to replace or add.")
    travels: dict[str, Clauses] = {}

    @field_validator("corpus", mode="before")
    @classmethod
    def _allow_one(cls, corpus: Any) -> Any:
        return [corpus] if isinstance(corpus, str) else corpus


class Counts(Schema):
    skip: list[str] = Field([], description="Languages that are scored but not counted.")
    labels: list[str] = Field([], description="Label files from `syntaxlab audit`.")
    published: dict[str, dict[str, int]] = Field({}, description="Counts by language and order.")


class Preferences(Schema):
    stimuli: list[str] = Field(
        [], description="Files or folders; else the template or the structure."
    )
    good: str = Field("good", description="The condition predicted to be more probable.")
    bad: str = Field("bad", description="The condition that it is compared with.")
    factors: dict[str, tuple[str, str]] = Field(
        {}, max_length=3, description="Columns or attributes, each with its levels −0.5 and +0.5."
    )
    region: str | None = Field(
        None, description="Compare this region or slot, not whole sentences."
    )
    regions: list[str] = Field([], description="A sheet's columns that are regions, in order.")
    separator: str | None = Field(None, description="Between regions. By default, as in writing.")
    measure: Literal["sum", "mean"] = Field("sum", description="Over tokens.")
    unit: str | None = Field(None, description="A column whose values are each left out in turn.")
    max_items: int = Field(40, ge=1, description="Reordered items for each language.")
    min_items: int = Field(10, ge=2, description="With fewer sentences, a language is not tested.")
    published: dict[str, bool] = Field({}, description="By language: was a penalty reported?")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.regions or self.separator is not None) and not self.stimuli:
            raise ValueError("`regions` and `separator` are for `stimuli`.")
        if "condition" in self.factors and len(self.factors) > 1:
            raise ValueError(
                "`condition` stands for all factors together. Give that factor another name."
            )
        return self


class Study(Schema):
    title: str
    description: str = ""
    prediction: str = Field("", description="What is expected, written before the run.")
    seed: int = Field(0, ge=0)
    alpha: float = Field(0.05, gt=0, lt=0.5, description="The significance level.")
    models: list[ModelSettings] = []
    template: Template | None = None
    structure: Structure | None = None
    languages: dict[str, Language] = {}
    only: list[str] = Field([], description="Run these languages alone.")
    counts: Counts | None = Field(None, description="Is the structure attested?")
    preferences: Preferences | None = Field(None, description="Does a model prefer it?")
    distances: Distances | None = Field(None, description="Does a model encode it?")

    @field_validator("models", mode="before")
    @classmethod
    def _allow_bare_names(cls, models: Any) -> Any:
        listed = models if isinstance(models, list) else [models]
        return [{"name": model} if isinstance(model, str) else model for model in listed]

    @property
    def chosen_languages(self) -> list[str]:
        return [name for name in self.languages if not self.only or name in self.only]

    @property
    def reorders(self) -> bool:
        return bool(self.preferences and not self.preferences.stimuli and not self.template)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.counts or self.preferences or self.distances):
            raise ValueError("add an analysis: [counts], [preferences] or [distances].")
        if self.distances and not (self.template and self.models):
            raise ValueError("[distances] needs `models` and a [template].")
        if self.preferences and not self.models and not self.counts:
            raise ValueError("[preferences] needs `models`.")
        if (self.counts or self.reorders) and not (self.structure and self.languages):
            needs = (
                "[counts] needs"
                if self.counts
                else "[preferences] needs `stimuli`, a [template], or"
            )
            raise ValueError(f"{needs} a [structure] and [languages].")
        for name in self.only + (self.counts.skip if self.counts else []):
            if name not in self.languages:
                raise ValueError(f"there is no language {name!r}. {suggest(name, self.languages)}")
        for name, cells in self.counts.published.items() if self.counts else ():
            if self.structure and cells.keys() != self.structure.cells.keys():
                raise ValueError(
                    f"counts.published.{name} needs exactly {', '.join(self.structure.cells)}."
                )
        titles = [model.title for model in self.models]
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise ValueError(f"two models are called {twice[0]!r}. Give each a `label`.")
        for model in self.models if self.distances else ():
            if model.endpoint or model.dtype != "float32" or model.leading_space:
                raise ValueError(
                    f"[distances] runs {model.title} locally, in float32 and as written."
                )
        return self
