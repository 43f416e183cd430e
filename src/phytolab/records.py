"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Checked when made, unchanged afterwards, and with no room for a key that nothing reads."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
