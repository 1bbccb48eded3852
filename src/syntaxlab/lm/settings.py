"""Which model scores, and how."""

from typing import Literal

from pydantic import Field

from syntaxlab.schema import Schema


class ModelSettings(Schema):
    name: str = Field(description="A Hugging Face name, a folder, or a served model's name.")
    revision: str | None = Field(None, description="A branch, tag or commit, such as a checkpoint.")
    label: str | None = Field(None, description="What the report calls it.")
    dtype: Literal["float32", "bfloat16"] = "float32"
    pll: Literal["within-word", "original"] = Field(
        "within-word", description="For a masked model: whether a word's later pieces are masked."
    )
    leading_space: bool = Field(False, description="Put a space before each sentence.")
    start: str | None = Field(
        None, description="For a causal model: the token before each sentence, if not its own."
    )
    endpoint: str | None = Field(None, description="An OpenAI-compatible server, up to /v1.")
    tokenizer: str | None = Field(None, description="A served model's tokenizer, if not its name.")
    concurrency: int = Field(8, ge=1, le=256, description="Requests in flight to the endpoint.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for each reply.")
    attributes: dict[str, float | dict[str, float]] = Field(
        {}, description="Numbers to plot the effect against: one each, or one for each language."
    )

    @property
    def title(self) -> str:
        short = self.name.rstrip("/\\").replace("\\", "/").rpartition("/")[2]
        return self.label or short + (f"@{self.revision}" if self.revision else "")
