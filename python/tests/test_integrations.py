"""Each framework runs its own loop, with a scripted model that calls the tool twice."""

import json

import pytest

COMMANDS = ["x=kept; echo out; echo err >&2; false", "echo $x > note; cat note"]
RESULTS = ["out\nerr\n[exit status 1]\n", "kept\n"]


def test_openai_agents(sandbox):
    from agents import Agent, Model, ModelResponse, Runner, Usage
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
    from tellin.integrations.openai_agents import bash_tool

    class Scripted(Model):
        async def get_response(self, system_instructions, input, model_settings, tools, *_, **__):
            assert list(tools[0].params_json_schema["properties"]) == ["command"]
            results = [item["output"] for item in input if item.get("type") == "function_call_output"]
            if len(results) < len(COMMANDS):
                arguments = json.dumps({"command": COMMANDS[len(results)]})
                item = ResponseFunctionToolCall(
                    type="function_call", name="bash", arguments=arguments, call_id=f"c{len(results)}"
                )
            else:
                text = ResponseOutputText(type="output_text", text=json.dumps(results), annotations=[])
                item = ResponseOutputMessage(
                    type="message", id="m", role="assistant", status="completed", content=[text]
                )
            return ModelResponse(output=[item], usage=Usage(), response_id=None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    agent = Agent(name="coder", model=Scripted(), tools=[bash_tool(sandbox)])
    assert json.loads(Runner.run_sync(agent, "Go.").final_output) == RESULTS


def test_langchain(sandbox):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, ToolMessage
    from tellin.integrations.langchain import bash_tool

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            assert list(tools[0].args) == ["command"]
            return self

    calls = [{"name": "bash", "args": {"command": command}, "id": command} for command in COMMANDS]
    model = Scripted(messages=iter([*(AIMessage("", tool_calls=[call]) for call in calls), "Done."]))
    messages = create_agent(model, tools=[bash_tool(sandbox)]).invoke({"messages": ["Go."]})["messages"]
    assert [message.content for message in messages if isinstance(message, ToolMessage)] == RESULTS


def test_pydantic_ai(sandbox):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import FunctionModel
    from tellin.integrations.pydantic_ai import bash_tool

    def scripted(messages, info):
        assert "persistent shell" in info.function_tools[0].description
        results = [part.content for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]
        calls = [ToolCallPart("bash", {"command": command}) for command in COMMANDS]
        return ModelResponse([TextPart(json.dumps(results))] if results else calls)

    agent = Agent(FunctionModel(scripted), tools=[bash_tool(sandbox)])
    assert json.loads(agent.run_sync("Go.").output) == RESULTS


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_mini_swe_agent(sandbox):
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.models.test_models import DeterministicModel, make_output
    from tellin.integrations.mini_swe_agent import Environment

    submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; seq 1000; echo $GIVEN ${x-gone}"
    model = DeterministicModel(outputs=[make_output("", [{"command": command}]) for command in (COMMANDS[0], submit)])
    environment = Environment(sandbox, env={"GIVEN": "given"})
    agent = DefaultAgent(model, environment, system_template="On {{system}}.", instance_template="{{task}}")
    submission = agent.run("Go.")["submission"].splitlines()
    assert (len(submission), submission[-1]) == (1001, "given gone")
    assert agent.messages[0]["content"] == "On Linux."
    assert "<returncode>1</returncode>\n<output>\nout\nerr\n" in agent.messages[3]["content"]
