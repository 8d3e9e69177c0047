"""Settings, from `HELIX_*` environment variables."""

import re
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import BeforeValidator, Field, IPvAnyAddress
from pydantic_settings import BaseSettings, SettingsConfigDict

from events.errors import HelixError

_SQLITE = "sqlite:///"
_POSTGRES = ("postgresql://", "postgres://", "postgresql+psycopg://")
_lower = BeforeValidator(str.lower)
Seconds = Annotated[float, Field(allow_inf_nan=False, le=10**9)]
Days = Annotated[float, Field(allow_inf_nan=False, ge=0, le=10**6)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HELIX_", env_ignore_empty=True)

    listen: IPvAnyAddress = IPv4Address("127.0.0.1")
    port: int = Field(8080, ge=0, le=65535)
    workers: int = Field(8, ge=0, le=1024)
    landings: int | None = Field(None, ge=1, le=1024)
    lease: Seconds = Field(30, ge=6)
    database_url: str | None = Field(None, repr=False)
    redis_url: str | None = None
    agent_timeout: Seconds = Field(2700, gt=0)
    agent_silence: Seconds = Field(900, gt=0)
    install_timeout: Seconds = Field(1800, gt=0)
    backoff_sleep: Seconds | None = Field(None, ge=0)
    pull_poll: Seconds = Field(30, gt=0)
    keep_transcripts: Days = 90
    keep_worktrees: Days = 30
    library_root: Path | None = None
    notify: str = ""
    public_url: str = ""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _lower] = "info"
    log_format: Annotated[Literal["auto", "console", "json"], _lower] = "auto"

    @pydantic.field_validator("database_url")
    @classmethod
    def _is_a_database(cls, url: str | None) -> str | None:
        if url and not url.startswith((_SQLITE + "/", *_POSTGRES)):
            raise ValueError("it must be like postgresql://user@host/helix or sqlite:////data/helix.db")
        return url

    @pydantic.field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must begin with redis://, rediss:// or unix://")
        return url

    @pydantic.field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, url: str) -> str:
        """Written as a browser writes it in `Origin`."""
        if url and not re.fullmatch(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?/?", url.lower()):
            raise ValueError("it should look like https://helix.example.com, with no path")
        url = url.lower().rstrip("/")
        return url.removesuffix(":443" if url.startswith("https:") else ":80")

    @pydantic.field_validator("library_root")
    @classmethod
    def _is_a_folder(cls, given: Path | None) -> Path | None:
        folder = given.expanduser().resolve() if given else None
        if folder and not folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
        return folder

    @property
    def postgres_url(self) -> str | None:
        return self.database_url if self.database_url and self.database_url.startswith(_POSTGRES) else None

    @property
    def database_path(self) -> Path | None:
        url = self.database_url
        return Path(url.removeprefix(_SQLITE)) if url and not self.postgres_url else None

    @property
    def backoff_ms(self) -> int | None:
        return None if self.backoff_sleep is None else round(self.backoff_sleep * 1000)


def load_settings(**given: Any) -> Settings:
    try:
        return Settings(**given)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise HelixError(f"HELIX_{str(first['loc'][0]).upper()} is not valid: {cause}") from None
