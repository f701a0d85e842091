"""Azure OpenAI and Claude in Microsoft Foundry, with a key or with Entra ID."""

import re
from typing import Any
from urllib.parse import urlsplit

from jupyter_agent.core.model import ModelError
from jupyter_agent.models import address
from jupyter_agent.models.access import Cloud, Headers, bearer, host_part, variable

RESOURCE = "ANTHROPIC_FOUNDRY_RESOURCE"
TOKENS = ("AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_FOUNDRY_AUTH_TOKEN")
SCOPES = {
    "azure": "https://cognitiveservices.azure.com/.default",
    "foundry": "https://ai.azure.com/.default",
}
# What the portal's many forms of an endpoint have after the resource's own address.
AFTER_RESOURCE = re.compile(r"/(?:openai|anthropic|api/projects)(?:/.*)?$|/models$")


class Azure(Cloud):
    library, variables = "azure-identity", ("AZURE_", "IDENTITY_")
    sign_in = "sign in with `az login`"

    def base_url(self, chosen: str) -> str:
        url = address.checked(chosen or self._named_address(), self.provider, chosen)
        parts, is_claude = urlsplit(url), self.provider.protocol == "anthropic"
        own = "/anthropic/v1" if is_claude else "/openai/v1"
        root = AFTER_RESOURCE.sub("", parts.path)
        is_dated = not is_claude and parts.path.endswith("/openai") and "api-version=" in url
        if parts.path.endswith(own) or is_dated:
            return url
        if root and root == parts.path and (chosen or root.endswith("/v1")):  # a gateway's own
            return address.base_url(self.provider, url)
        query = "&".join(p for p in parts.query.split("&") if not p.startswith("api-version="))
        return parts._replace(path=root + own, query=query).geturl()

    def key_headers(self, key: str, usual: str) -> Headers:
        if _is_token(key):
            return bearer(key)
        is_claude = self.provider.protocol == "anthropic"
        return {"api-key": key} | ({"x-api-key": key} if is_claude else {})

    def kind_of(self, key: str) -> str:
        return "Entra ID token" if _is_token(key) else "API key"

    def find(self) -> Any:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        return get_bearer_token_provider(DefaultAzureCredential(), SCOPES[self.provider.name])

    def sign(self, found: Any, url: str, headers: Headers, body: bytes | None) -> Headers:
        return bearer(found())

    def _named_address(self) -> str:
        if url := variable(self.provider.address_variable):
            return url
        if self.provider.name == "foundry" and (resource := variable(RESOURCE)):
            return f"https://{host_part(resource, RESOURCE)}.services.ai.azure.com"
        name = RESOURCE if self.provider.name == "foundry" else self.provider.address_variable
        raise ModelError(
            f"{self.provider.name} needs an address. Set {name}, or give the portal's endpoint: "
            "/set base_url https://RESOURCE.services.ai.azure.com --save"
        )


def _is_token(key: str) -> bool:
    return key.count(".") == 2 or key.startswith("eyJ") or key in map(variable, TOKENS)


ACCESS = Azure
