"""Settings that are validated once, with messages that a linguist can act on."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from syntaxlab.errors import InputError, suggest


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    if not TYPE_CHECKING:

        def __init__(self, /, **data: Any) -> None:
            """So that settings made in Python get the messages that a file's do."""
            self.__setstate__(self.checked(data, type(self).__name__).__getstate__())

        __init__.__pydantic_base_init__ = True  # Or validation would call it again.

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return data

    def changed(self, names: Iterable[str]) -> list[str]:
        """Those of these keys that differ from their defaults, whether or not they were written."""
        fields = type(self).model_fields
        return [name for name in names if getattr(self, name) != fields[name].default]

    @classmethod
    def checked(cls, data: Any, place: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as errors:
            # Of a union's failures, our own message or else the deepest one is what was meant.
            error = max(errors.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
            path, value = [], data
            for step in error["loc"]:
                if isinstance(value, list) and isinstance(step, int):
                    path.append(str(step + 1))
                    value = value[step]
                elif isinstance(value, dict) and step in value:
                    path.append(str(step))
                    value = value[step]
            cause = error["msg"].removeprefix("Value error, ")
            if error["type"] == "missing":
                cause = f"the key {error['loc'][-1]!r} is missing."
            elif error["type"] != "value_error":
                cause += f", not {error['input']!r:.60}."
            where = f", in {'.'.join(path)}" if path else ""
            raise InputError(f"{place}{where}: {cause}") from None
