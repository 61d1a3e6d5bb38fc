"""A LangGraph agent behind its own AG-UI adapter. It keeps each thread in a checkpointer.

    pip install -r requirements.txt
    MODEL=gpt-5 OPENAI_API_KEY=... uvicorn agent:app --port 8000

Then start Stet with AGENT_URL=http://127.0.0.1:8000/ and AGENT_PROTOCOL=ag-ui.
It checks no caller, so let only Stet reach it.
"""

import os

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt


@tool
def find_order(order_id: str) -> str:
    """Say where an order is."""
    return f"Order {order_id} has shipped."


@tool
def refund(order_id: str, runtime: ToolRuntime) -> str:
    """Refund an order."""
    # An interrupt that names its call is an approval in Stet, answered with {approved, reason}.
    question = {"toolCallId": runtime.tool_call_id, "message": f"Refund order {order_id}?"}
    decision = interrupt(question)
    if decision.get("approved") is not True:
        return f"The refund was denied. {decision.get('reason', '')}"
    print(f"refunded {order_id}", flush=True)
    return f"Order {order_id} is refunded."


graph = create_agent(
    ChatOpenAI(model=os.environ["MODEL"], use_responses_api=False),
    tools=[find_order, refund],
    system_prompt="You help a shop's customers with their orders.",
    # An approval that is open when this process ends is lost with it. Use a database in production.
    checkpointer=InMemorySaver(),
)

app = FastAPI()
add_langgraph_fastapi_endpoint(
    app,
    # Without emit_interrupt_outcome, an interrupt is a custom event that no AG-UI client must answer.
    LangGraphAgent(name="shop", graph=graph, emit_interrupt_outcome=True, emit_raw_events=False),
)
