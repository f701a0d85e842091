"""A Databricks workspace's serving endpoints."""

import re
from typing import Any
from urllib.parse import urlsplit

from jupyter_agent.models import address
from jupyter_agent.models.access import Cloud, Headers, variable

WORKSPACE = re.compile(r"\.(azure)?databricks\.(com|net|us)$")
SECONDS = 10  # the library would try an address that does not answer for five minutes


class Databricks(Cloud):
    library, variables = "databricks-sdk", ("DATABRICKS_", "ARM_")
    sign_in = "sign in with `databricks auth login`"

    def base_url(self, chosen: str) -> str:
        if not (given := chosen or variable(self.provider.address_variable)):
            with self.credentials(needed=self.provider.address_variable) as configuration:
                given = configuration.host
        given = given if "://" in given else f"https://{given}"
        parts = urlsplit(url := address.checked(given, self.provider, chosen))
        root, endpoints, _ = parts.path.partition("/serving-endpoints")
        is_page = WORKSPACE.search(parts.hostname or "") and not root.endswith("/v1")
        if is_page or not chosen:  # as in the SDK, only the host counts
            root = ""
        if root and not endpoints:  # a gateway's own
            return url
        return parts._replace(path=f"{root}/serving-endpoints", query="").geturl()

    def kind_of(self, key: str) -> str:
        return "access token"

    def find(self) -> Any:
        from databricks.sdk.core import Config

        return Config(retry_timeout_seconds=SECONDS, http_timeout_seconds=SECONDS)

    def sign(self, found: Any, url: str, headers: Headers, body: bytes | None) -> Headers:
        return {name.lower(): value for name, value in found.authenticate().items()}


ACCESS = Databricks
