"""The resources, tools and prompts that the suite's scenarios name, on the public API alone."""

import asyncio
import io
import json
import wave
from typing import Annotated, Literal

from PIL import Image
from pydantic import BaseModel, Field

from mcp_resources import Content, Context, ToolError, prompt, resource, tool

PUBLIC = {"access": "public"}


def image():
    file = io.BytesIO()
    Image.new("RGB", (1, 1), "red").save(file, "PNG")
    return Content(file.getvalue(), mime_type="image/png")


def elicitation(message, **properties):
    schema = {"type": "object", "properties": properties}
    return {
        "method": "elicitation/create",
        "params": {"message": message, "requestedSchema": schema},
    }


def sampling(text):
    message = {"role": "user", "content": {"type": "text", "text": text}}
    return {"method": "sampling/createMessage", "params": {"messages": [message], "maxTokens": 100}}


ROOTS = {"method": "roots/list", "params": {}}
ONE_OF_EACH = {
    "elicitation": ("user_name", elicitation("What is your name?", name={"type": "string"})),
    "sampling": ("greeting", sampling("Generate a greeting")),
    "roots": ("client_roots", ROOTS),
}


class Name(BaseModel):
    name: str


class Confirmation(BaseModel):
    ok: bool


@resource("test://static-text", mime_type="text/plain", **PUBLIC)
def static_text():
    """Text."""
    return "This is the content of the static text resource."


@resource("test://static-binary", mime_type="image/png", **PUBLIC)
def static_binary():
    """An image."""
    return image()


@resource("test://watched-resource", **PUBLIC)
def watched():
    """Something to subscribe to."""
    return "Watched."


@resource("test://template/{id}/data", mime_type="application/json", **PUBLIC)
def template_data(id: str):
    """JSON for any id."""
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


@tool(**PUBLIC)
def test_simple_text() -> str:
    """Return text."""
    return "This is a simple text response for testing."


@tool(**PUBLIC)
def test_image_content() -> Content:
    """Return an image."""
    return image()


@tool(**PUBLIC)
def test_audio_content() -> Content:
    """Return a moment of silence."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return Content(file.getvalue(), mime_type="audio/wav")


@tool(**PUBLIC)
def test_embedded_resource() -> Content:
    """Return a resource."""
    return Content("This is an embedded resource content.", uri="test://embedded-resource")


@tool(**PUBLIC)
def test_multiple_content_types() -> list[str | Content]:
    """Return text, an image and a resource."""
    data = Content({"test": "data", "value": 123}, uri="test://mixed-content-resource")
    return ["Multiple content types test:", image(), data]


@tool(**PUBLIC)
def test_error_handling():
    """Fail."""
    raise ToolError("This tool intentionally returns an error for testing")


@tool(**PUBLIC)
@tool(name="test_logging_tool", **PUBLIC)
async def test_tool_with_logging(ctx: Context) -> str:
    """Send three log messages."""
    for step in ("execution started", "processing data", "execution completed"):
        ctx.log("info", f"Tool {step}")
        await asyncio.sleep(0.05)
    return "Logged."


@tool(**PUBLIC)
async def test_tool_with_progress(ctx: Context) -> str:
    """Report progress three times."""
    for done in (0, 50, 100):
        ctx.progress(done, 100)
        await asyncio.sleep(0.05)
    return "Done."


@tool(**PUBLIC)
def test_sampling(prompt: str, ctx: Context) -> str:
    """Ask the client's model."""
    return f"LLM response: {ctx.request({'reply': sampling(prompt)})['reply']['content']['text']}"


@tool(**PUBLIC)
def test_elicitation(message: str, ctx: Context) -> str:
    """Ask the user."""

    class Account(BaseModel):
        username: str = Field(description="User's response")
        email: str = Field(description="User's email address")

    return f"User response: {ctx.ask('account', message, Account)}"


@tool(**PUBLIC)
def test_elicitation_sep1034_defaults(ctx: Context) -> str:
    """Ask with a default in every field."""

    class Profile(BaseModel):
        name: str = "John Doe"
        age: int = 30
        score: float = 95.5
        status: Literal["active", "inactive", "pending"] = "active"
        verified: bool = True

    return f"Elicitation completed: {ctx.ask('profile', 'Check your profile', Profile)}"


@tool(**PUBLIC)
def test_elicitation_sep1330_enums(ctx: Context) -> str:
    """Ask with every kind of choice."""
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
    question = elicitation(
        "Choose",
        untitledSingle=plain,
        titledSingle={"type": "string", "oneOf": titled},
        legacyEnum={"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        untitledMulti={"type": "array", "items": plain},
        titledMulti={"type": "array", "items": {"anyOf": titled}},
    )
    return f"Elicitation completed: {json.dumps(ctx.request({'choices': question}))}"


@tool(**PUBLIC)
@tool(name="test_streaming_elicitation", **PUBLIC)
def test_input_required_result_elicitation(ctx: Context) -> str:
    """Ask for a name."""
    answer = ctx.ask("user_name", "What is your name?", Name)
    return f"Hello, {answer.name if answer else 'stranger'}!"


@tool(**PUBLIC)
@tool(name="test_missing_capability", **PUBLIC)
def test_input_required_result_sampling(ctx: Context) -> str:
    """Ask the client's model for a capital."""
    answers = ctx.request({"capital_question": sampling("What is the capital of France?")})
    return answers["capital_question"]["content"]["text"]


@tool(**PUBLIC)
def test_input_required_result_list_roots(ctx: Context) -> str:
    """Ask for the client's roots."""
    roots = ctx.request({"client_roots": ROOTS})["client_roots"]["roots"]
    return ", ".join(root["uri"] for root in roots)


@tool(**PUBLIC)
@tool(name="test_input_required_result_tampered_state", **PUBLIC)
def test_input_required_result_request_state(ctx: Context) -> str:
    """Ask for confirmation. The server checks the state before this runs again."""
    return f"state-ok: {ctx.ask('confirm', 'Please confirm', Confirmation)}"


@tool(**PUBLIC)
def test_input_required_result_multiple_inputs(ctx: Context) -> str:
    """Ask three things at once."""
    return json.dumps(ctx.request(dict(ONE_OF_EACH.values())))


@tool(**PUBLIC)
def test_input_required_result_capabilities(ctx: Context) -> str:
    """Ask only what the client can answer."""
    possible = (each for name, each in ONE_OF_EACH.items() if name in ctx.capabilities)
    return json.dumps(ctx.request(dict(possible)))


@tool(**PUBLIC)
def test_input_required_result_multi_round(ctx: Context) -> str:
    """Ask twice, one after the other."""

    class Colour(BaseModel):
        color: str

    name = ctx.ask("step1", "Step 1: What is your name?", Name)
    return f"{name} {ctx.ask('step2', 'Step 2: What is your favorite color?', Colour)}"


@tool(**PUBLIC)
def test_custom_header(
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})],
) -> str:
    """Repeat an argument that is also a header."""
    return region


TEXT = {"type": "string"}
CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "type": "object",
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": TEXT, "email": TEXT},
    "additionalProperties": False,
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
}


@tool(input_schema=CONTACT, **PUBLIC)
def json_schema_2020_12_tool(**contact):
    """Repeat arguments that a schema with newer keywords has checked."""
    return contact


@prompt(**PUBLIC)
def test_simple_prompt():
    """Text."""
    return "This is a simple prompt for testing."


@prompt(complete={"arg1": ["paris", "park", "party"]}, **PUBLIC)
def test_prompt_with_arguments(arg1: str, arg2: str):
    """Text with two arguments."""
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@prompt(**PUBLIC)
def test_prompt_with_embedded_resource(resourceUri: str):
    """A resource, and text."""
    embedded = Content("Embedded resource content for testing.", uri=resourceUri)
    return [embedded, "Please process the embedded resource above."]


@prompt(**PUBLIC)
def test_prompt_with_image():
    """An image, and text."""
    return [image(), "Please analyze the image above."]


@prompt(**PUBLIC)
def test_input_required_result_prompt(ctx: Context):
    """Text that the user supplies."""

    class Background(BaseModel):
        context: str

    return str(ctx.ask("user_context", "What context should the prompt use?", Background))
