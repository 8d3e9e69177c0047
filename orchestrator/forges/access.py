"""Where a repository lives, and the token that opens it."""

from base64 import b64encode
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Access:
    site: str
    api: str
    owner: str
    name: str
    token: str = field(repr=False)
    token_source: str

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.name}"

    def git_environment(self) -> dict[str, str]:
        settings = [
            # The header is a list, and an empty value clears it of any Authorization of the user's own.
            ("extraHeader", ""),
            ("extraHeader", f"Authorization: Basic {self._basic()}"),
            # Once redirected, git would carry the header to the new host.
            ("followRedirects", "false"),
        ]
        environment = {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings):
            environment[f"GIT_CONFIG_KEY_{index}"] = f"http.{self.site}/.{key}"
            environment[f"GIT_CONFIG_VALUE_{index}"] = value
        return environment

    def redact(self, text: str) -> str:
        return text.replace(self._basic(), "***").replace(self.token, "***")

    def _basic(self) -> str:
        return b64encode(f"x-access-token:{self.token}".encode()).decode()
