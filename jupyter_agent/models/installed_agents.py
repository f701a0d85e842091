"""Coding agents on the set-up card, for users who have a subscription and no key."""

from jupyter_agent.agents.acp.products import PRODUCTS
from jupyter_agent.core.options import Options
from jupyter_agent.models.providers import Offer


def offers(options: Options) -> list[Offer]:
    found = [
        Offer(
            "acp",
            f"{product.label}, with your login",
            f"acp:{product.name}",
            ready=True,
            needs_key=False,
            note=f"{product.label} would use the model it is set to. To log in: {product.login}",
        )
        for product in PRODUCTS.values()
        if not product.is_custom and product.find()
    ]
    own = Offer("acp", "The agent that acp_command starts", "acp:custom", True, False)
    return [*found, own] if options.acp_command else found


def how_to_install() -> list[str]:
    return [
        f"To use your {product.label} login: npm install -g {product.package}, then {product.login}"
        for product in PRODUCTS.values()
        if not (product.is_custom or product.find())
    ]
