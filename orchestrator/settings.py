"""Settings, from `HELIX_*` environment variables."""

import re
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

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

    listen: IPvAnyAddress = Field(IPv4Address("127.0.0.1"), description="The address of the port.")
    port: int = Field(8080, ge=0, le=65535, description="For the API and the web board. 0 takes a free one.")
    public_url: str = Field("", description="The web board's address behind a proxy, with no path.")
    workers: int = Field(8, ge=0, le=1024, description="Agents that may run on this host at once.")
    landings: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="Landings at once. Default: half of the workers, and at least 2, or 4 on PostgreSQL.",
    )
    lease: Seconds = Field(30, ge=6, description="Seconds until a silent host of a fleet loses its runs.")
    database_url: str | None = Field(
        None,
        repr=False,
        description="A PostgreSQL URL, or a SQLite file as `sqlite:////data/helix.db`. "
        "Default: `helix.db` in the home.",
    )
    redis_url: str | None = Field(
        None, description="A Redis for the queue, which several homes may share. Default: one in the process."
    )
    agent_timeout: Seconds = Field(2700, gt=0, description="Seconds for one run of an agent.")
    agent_silence: Seconds = Field(900, gt=0, description="Seconds that an agent may make no progress.")
    install_timeout: Seconds = Field(1800, gt=0, description="Seconds for `startup.install`.")
    backoff_sleep: Seconds | None = Field(
        None, ge=0, description="Seconds between attempts. Default: 5, then 10, then 20."
    )
    pull_poll: Seconds = Field(30, gt=0, description="Seconds between looks at each pull request.")
    keep_transcripts: Days = Field(
        90, description="Days that a done or archived card keeps its transcripts. 0 is for ever."
    )
    keep_worktrees: Days = Field(
        30, description="Days that a failed or stopped card keeps its worktree. 0 is for ever."
    )
    library_root: Path | None = Field(
        None, description="A folder whose prompts replace the built-in ones, file by file."
    )
    notify: str = Field("", description="Apprise URLs, with spaces between, to tell when a person is needed.")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _lower] = Field(
        "info", description="`debug`, `info`, `warning` or `error`."
    )
    log_format: Annotated[Literal["auto", "console", "json"], _lower] = Field(
        "auto", description="`console` or `json`. `auto` is the first on a terminal, and else the second."
    )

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
        if url and not url.startswith("unix://") and not _splits_cleanly(url):
            raise ValueError(
                "write it as redis://:PASSWORD@HOST:PORT, with / as %2F, ? as %3F, # as %23 and [ as %5B"
            )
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


def _splits_cleanly(url: str) -> bool:
    """Otherwise a piece of the password is taken for the host or the port, and named in errors."""
    try:
        parts = urlsplit(url)
        return parts.port != 0 and url.count("@") == parts.netloc.count("@")
    except ValueError:
        return False


def load_settings(**given: Any) -> Settings:
    try:
        return Settings(**given)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise HelixError(f"HELIX_{str(first['loc'][0]).upper()} is not valid: {cause}") from None
