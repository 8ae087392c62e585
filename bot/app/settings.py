"""The operator's settings. They come from the environment only, so no repository can change them."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.errors import UsageError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True, case_sensitive=True, allow_inf_nan=False)

    api_key: SecretStr | None = Field(None, alias="ANTHROPIC_API_KEY")
    base_url: str | None = Field(None, alias="ANTHROPIC_BASE_URL", pattern=r"^https?://\S+$")
    home: Path = Field(default_factory=lambda: user_data_path("dagflow"), alias="DAGFLOW_HOME")
    max_usd: float | None = Field(None, alias="DAGFLOW_MAX_USD", ge=0)

    @field_validator("api_key")
    @classmethod
    def _as_pasted(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it has characters that no key has; copy the key again")
        return SecretStr(text) if text else None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @property
    def secrets(self) -> list[str]:
        return [self.api_key.get_secret_value()] if self.api_key else []

    def capped(self, usd: float) -> float:
        return usd if self.max_usd is None else min(usd, self.max_usd)


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as invalid:
        problems = (f"{error['loc'][0]} in the environment is wrong: {error['msg']}." for error in invalid.errors())
        raise UsageError("\n".join(problems)) from None
