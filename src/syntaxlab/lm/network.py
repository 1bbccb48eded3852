"""A Hugging Face model, loaded for exact inference."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.models.auto import modeling_auto

from syntaxlab.errors import InputError
from syntaxlab.lm.checkpoint import Checkpoint
from syntaxlab.lm.linear import accelerate
from syntaxlab.lm.packing import Batcher
from syntaxlab.lm.tokens import Encoded

# These take their mask and positions from the caller, and their logits straight from the head.
TREE_ARCHITECTURES = frozenset(
    {"gpt2", "gpt_neox", "llama", "mistral", "olmo", "olmo2", "phi", "qwen2", "qwen3"}
)


def choose_device(name: str | None) -> torch.device:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"Device {name!r} is not available here. Try cpu, cuda or mps.") from None


class Network:
    """With `head`, the model predicts tokens; without, it gives only hidden states."""

    def __init__(
        self, checkpoint: Checkpoint, *, head: bool, device: str | None, dtype: str = "float32"
    ) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.checkpoint, self.head = checkpoint, head
        self.device, self.dtype = choose_device(device), getattr(torch, dtype)
        self.config = self._load(transformers.AutoConfig)
        self.causal = self._is_causal()
        self.tokenizer = self._load(transformers.AutoTokenizer)
        if not self.tokenizer.is_fast or len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(
                f"Model {checkpoint.name} has no tokenizer that gives character offsets. "
                "Its folder needs a tokenizer.json."
            )
        self.start = self._start_token() if self.causal else None
        self.batcher = Batcher(self.device, self.dtype, self.tokenizer.pad_token_id or 0)

    def _load(self, loader: Any, **options: Any) -> Any:
        try:
            return loader.from_pretrained(
                self.checkpoint.folder, trust_remote_code=False, **options
            )
        except Exception as error:  # transformers and safetensors raise many unrelated types.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"Cannot load model {self.checkpoint.name}: {cause}") from None

    def _is_causal(self) -> bool:
        kind = self.config.model_type
        if not self.config.is_encoder_decoder:
            if kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
                return bool(getattr(self.config, "is_decoder", False))
            if kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind != "xlnet":
                return True
        raise InputError(
            f"Model {self.checkpoint.name} ({kind}) is neither a masked encoder like BERT nor a "
            "causal decoder like GPT-2. Choose one of those."
        )

    def _start_token(self) -> int:
        for token in ("bos_token_id", "cls_token_id", "eos_token_id"):
            if (found := getattr(self.tokenizer, token)) is not None:
                return int(found)
        raise InputError(f"Model {self.checkpoint.name} has no token to start a sentence with.")

    @cached_property
    def module(self) -> Any:
        if self.checkpoint.untrained_seed is not None:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(self.checkpoint.untrained_seed)
                module = transformers.AutoModel.from_config(self.config, dtype=self.dtype)
        else:
            module = self._pretrained()
        module = module.eval().requires_grad_(False).to(self.device)
        module.config.use_cache = False
        accelerate(module)
        return module

    def _pretrained(self) -> Any:
        kind = "ForCausalLM" if self.causal else "ForMaskedLM"
        module, loaded = self._load(
            getattr(transformers, "AutoModel" + (kind if self.head else "")),
            dtype=self.dtype,
            use_safetensors=True,
            output_loading_info=True,
        )
        if missing := sorted(key for key in loaded["missing_keys"] if "pooler" not in key):
            raise InputError(
                f"Model {self.checkpoint.name} has no weights for {missing[0]}, so its answers "
                "would be random. Use a checkpoint that was saved as a language model."
            )
        return module

    @cached_property
    def max_tokens(self) -> int:
        limits = [self.tokenizer.model_max_length]
        for name in ("max_position_embeddings", "original_max_position_embeddings", "max_seq_len"):
            limits.append(getattr(self.config, name, None) or limits[0])
        # RoBERTa's positions start after its padding index.
        embeddings = None if self.causal else getattr(self.module.base_model, "embeddings", None)
        table = getattr(embeddings, "position_embeddings", None)
        if table is not None and getattr(table, "padding_idx", None) is not None:
            limits.append(table.num_embeddings - table.padding_idx - 1)
        return int(min(limit for limit in limits if limit > 0))

    def shares_prefixes(self, longest: int) -> bool:
        """Whether sequences up to this length can run as a prefix tree."""
        window = getattr(self.config, "sliding_window", None) or longest
        return self.config.model_type in TREE_ARCHITECTURES and longest <= window

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """Tokens of whole texts. A causal model gets exactly one start token, and no end token."""
        backend = self.tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # "[MASK]" in a user's text is text.
        encodings = backend.encode_batch(list(texts), add_special_tokens=not self.causal)
        if self.start is None:
            return [Encoded(e.ids, e.offsets, e.word_ids) for e in encodings]
        return [
            Encoded([self.start, *e.ids], [(0, 0), *e.offsets], [None, *e.word_ids])
            for e in encodings
        ]

    def indices(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)
