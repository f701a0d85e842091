"""Vertex AI: Claude and Gemini in their own protocols, and other models in Chat Completions."""

import os
import re
from typing import Any
from urllib.parse import quote

from jupyter_agent.models import address
from jupyter_agent.models.access import Cloud, Headers, bearer, host_part, variable
from jupyter_agent.models.anthropic import VERSION

SCOPE = "https://www.googleapis.com/auth/cloud-platform"
API_KEYS = ("AIza", "AQ.")  # how they begin
KEY_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
# Google's SDK reads the first of each pair, and Anthropic's the second.
PROJECTS = ("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
LOCATIONS = ("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION")
ADDRESSES = ("GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL")
PLACES = {
    "anthropic": "/publishers/anthropic",
    "gemini": "/publishers/google",
    "chat": "/endpoints/openapi",
}


class Vertex(Cloud):
    library, variables = "google-auth requests", ("GOOGLE_", "CLOUDSDK_")
    sign_in = "sign in with `gcloud auth application-default login`"

    def base_url(self, chosen: str) -> str:
        location = host_part(self._setting(LOCATIONS) or "global", " or ".join(LOCATIONS))
        given = chosen or self._setting(ADDRESSES) or f"https://{_host(location)}"
        url = address.checked(given, self.provider, chosen)
        if "/projects/" not in url:
            version = "" if re.search(r"/v1(beta1)?($|\?)", url) else "/v1"
            project = quote(self._project(), safe=":")
            url = address.joined(url, f"{version}/projects/{project}/locations/{location}")
        place = PLACES[self.provider.protocol]
        return url if place in url else address.joined(url, place)

    def routed(self, base: str, path: str, body: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if self.provider.protocol == "anthropic":
            path = f"/models/{quote(self.model, safe='@')}:streamRawPredict"
            rest = {name: value for name, value in body.items() if name != "model"}
            body = {"anthropic_version": VERSION, **rest}
        return super().routed(base, path, body)

    def key_headers(self, key: str, usual: str) -> Headers:
        return {"x-goog-api-key": key} if key.startswith(API_KEYS) else bearer(key)

    def kind_of(self, key: str) -> str:
        return "API key" if key.startswith(API_KEYS) else "access token"

    def find(self) -> Any:
        import google.auth

        # The library's own error quotes the value, which is masked as a secret.
        if (path := variable(KEY_FILE)) and not os.path.exists(path):  # noqa: PTH110
            raise LookupError(f"{KEY_FILE} is set to a file that does not exist")
        return google.auth.default(scopes=[SCOPE])

    def sign(self, found: Any, url: str, headers: Headers, body: bytes | None) -> Headers:
        from google.auth.transport.requests import Request

        credentials, _ = found
        if not credentials.valid:
            credentials.refresh(Request())
        payer = credentials.quota_project_id
        return bearer(credentials.token) | ({"x-goog-user-project": payer} if payer else {})

    def _setting(self, names: tuple[str, str]) -> str:
        return variable(*(reversed(names) if self.provider.protocol == "anthropic" else names))

    def _project(self) -> str:
        if not (project := self._setting(PROJECTS)):
            with self.credentials(needed=PROJECTS[0]) as (credentials, found):
                if not (project := found or credentials.quota_project_id):
                    raise LookupError("your sign-in names no project")
        return str(project)


def _host(location: str) -> str:
    if location in ("us", "eu"):
        return f"aiplatform.{location}.rep.googleapis.com"
    return f"{'' if location == 'global' else f'{location}-'}aiplatform.googleapis.com"


ACCESS = Vertex
