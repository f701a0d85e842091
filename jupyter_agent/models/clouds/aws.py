"""Amazon Bedrock: Claude through InvokeModel, and others through Converse or OpenAI's APIs."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

from jupyter_agent.core.model import ModelError
from jupyter_agent.models import address
from jupyter_agent.models.access import Cloud, Headers, host_part, variable
from jupyter_agent.models.anthropic import VERSION

ADDRESSES = ("AWS_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL")
REGION_IN_HOST = re.compile(r"bedrock-(?:runtime|mantle)(?:-fips)?\.([a-z0-9-]+)\.")


class Bedrock(Cloud):
    library, variables = "botocore", ("AWS_",)
    sign_in = "sign in with `aws sso login` or `aws configure`"

    def base_url(self, chosen: str) -> str:
        given = chosen or variable(self.provider.address_variable, *ADDRESSES)
        url = address.checked(given or self._usual_address(), self.provider, chosen)
        root = re.sub(r"/(anthropic|openai)(/v1)?$", "", url)
        if self.provider.protocol == "converse":
            return root
        if self.provider.protocol != "anthropic":
            return url if url.endswith("/v1") else f"{root}/openai/v1"
        # Mantle, and an address that asks for it, speak the Messages API as it is.
        is_plain = "/anthropic" in urlsplit(url).path or "//bedrock-mantle." in url
        return f"{root.removesuffix('/v1')}/anthropic/v1" if is_plain else root

    def routed(self, base: str, path: str, body: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if self.provider.protocol == "anthropic" and not base.endswith("/anthropic/v1"):
            path = f"/model/{quote(self.model, safe=':')}/invoke-with-response-stream"
            rest = {name: value for name, value in body.items() if name not in ("model", "stream")}
            body = {"anthropic_version": VERSION, **rest}
        return super().routed(base, path, body)

    def find(self) -> Any:
        from botocore.session import Session

        return Session()

    def sign(self, found: Any, url: str, headers: Headers, body: bytes | None) -> Headers:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        if not (credentials := found.get_credentials()):
            raise LookupError("botocore found no credentials")
        named = REGION_IN_HOST.search(address.host_of(url))
        region = named[1] if named else variable("AWS_REGION") or _configured_region(found)
        service = "bedrock-mantle" if "//bedrock-mantle." in url else "bedrock"
        request = AWSRequest("GET" if body is None else "POST", url, dict(headers), body)
        frozen = credentials.get_frozen_credentials()
        self._secrets.add([frozen.secret_key])
        SigV4Auth(frozen, service, region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}

    def _usual_address(self) -> str:
        if not (region := variable("AWS_REGION", "AWS_DEFAULT_REGION")):
            with self.credentials(needed="AWS_REGION") as session:
                region = _configured_region(session)
        return f"https://bedrock-runtime.{host_part(region, 'AWS_REGION')}.amazonaws.com"


def _configured_region(session: Any) -> str:
    if not (region := session.get_config_variable("region")):
        raise ModelError("neither AWS_REGION nor your AWS profile names a region")
    return str(region)


ACCESS = Bedrock
