"""What a model's configuration says about how it can be run exactly."""

from typing import Any

from transformers.models.auto import modeling_auto

from syntaxlab.errors import InputError

# These take their mask and positions from the caller, and their logits straight from the head.
TREE_ARCHITECTURES = frozenset(
    {"gpt2", "gpt_neox", "llama", "mistral", "olmo", "olmo2", "phi", "qwen2", "qwen3"}
)
BERT_LIKE = frozenset({"bert", "camembert", "roberta", "xlm-roberta"})
# Their head reads each position of the last hidden state by itself.
HEAD_BY_POSITION = BERT_LIKE | {
    "albert",
    "convbert",
    "deberta",
    "deberta-v2",
    "distilbert",
    "electra",
    "mobilebert",
    "modernbert",
    "mpnet",
    "rembert",
    "xlm-roberta-xl",
}
# Any other may mix padding into its words, by a convolution or otherwise, and never gets any.
_IGNORE_PADDING = TREE_ARCHITECTURES | BERT_LIKE | {"distilbert"}
_LENGTH_DEPENDENT_ROPE = ("longrope", "dynamic")
_POSITION_LIMITS = ("max_position_embeddings", "original_max_position_embeddings", "max_seq_len")


class Architecture:
    """`own_classes` are the Auto classes that the model's own code provides, if that is used."""

    def __init__(self, config: Any, name: str, own_classes: set[str]) -> None:
        self.config = config.get_text_config()
        """Of the language model alone, where there is one for images too."""
        self.kind: str | None = None if own_classes else config.model_type
        self.causal = _is_causal(config, name, own_classes)

    @property
    def ignores_padding(self) -> bool:
        rope = getattr(self.config, "rope_parameters", None) or {}
        return self.kind in _IGNORE_PADDING and rope.get("rope_type") not in _LENGTH_DEPENDENT_ROPE

    @property
    def has_known_direction(self) -> bool:
        """Whether it is sure to read only leftwards if `causal`, and both ways if not."""
        return self.kind in _IGNORE_PADDING and getattr(self.config, "is_causal", True) is not False

    def shares_prefixes(self, longest: int) -> bool:
        """Whether sequences up to this length can run as a prefix tree."""
        window = getattr(self.config, "sliding_window", None) or longest
        is_plain = self.ignores_padding and self.has_known_direction
        return self.kind in TREE_ARCHITECTURES and is_plain and longest <= window

    @property
    def position_limits(self) -> list[int]:
        limits = (getattr(self.config, name, None) for name in _POSITION_LIMITS)
        return [limit for limit in limits if limit and limit > 0]


def _is_causal(config: Any, name: str, own_classes: set[str]) -> bool:
    kind = config.model_type
    if own_classes & {"AutoModelForCausalLM", "AutoModelForMaskedLM"}:
        # A hybrid like GPT-BERT predicts a masked token from the place before it, unlike BERT.
        return "AutoModelForCausalLM" in own_classes
    if not config.is_encoder_decoder:
        if kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
            return any(getattr(config, flag, False) for flag in ("is_decoder", "causal"))
        if kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind != "xlnet":
            return True
    raise InputError(
        f"Model {name} ({kind}) is neither a masked encoder like BERT nor a causal decoder like "
        "GPT-2. Choose one of those."
    )
