from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Limits(BaseModel):
    """What one run may use. Files in /tmp, /dev/shm and /output count as memory too."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seconds: float = Field(7200, gt=0, le=7 * 86400)
    memory_mb: int = Field(8192, ge=32)
    cpus: float = Field(4, ge=0.1)
    processes: int = Field(512, ge=8)
    output_mb: int = Field(1024, ge=1)
    tmp_mb: int = Field(2048, ge=1)
    shm_mb: int = Field(2048, ge=1)
    gpu: Literal["required", "preferred", "none"] = "preferred"
