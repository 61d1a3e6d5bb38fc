"""A Pydantic AI agent behind its own AG-UI adapter. It keeps nothing: Stet sends the history.

    pip install -r requirements.txt
    MODEL=gpt-5 OPENAI_API_KEY=... uvicorn agent:app --port 8000

Then start Stet with AGENT_URL=http://127.0.0.1:8000/ and AGENT_PROTOCOL=ag-ui.
It checks no caller, so let only Stet reach it.
"""

import os

from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.ui.ag_ui import AGUIAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

agent = Agent(
    f"openai-chat:{os.environ['MODEL']}",
    instructions="You help a shop's customers with their orders.",
    # Lets a run end at a call that needs approval, which AG-UI carries as an interrupt.
    output_type=[str, DeferredToolRequests],
)


@agent.tool_plain
def find_order(order_id: str) -> str:
    """Say where an order is."""
    return f"Order {order_id} has shipped."


@agent.tool_plain(requires_approval=True)
def refund(order_id: str) -> str:
    """Refund an order."""
    print(f"refunded {order_id}", flush=True)
    return f"Order {order_id} is refunded."


async def run(request: Request) -> Response:
    return await AGUIAdapter.dispatch_request(request, agent=agent)


app = Starlette(routes=[Route("/", run, methods=["POST"])])
