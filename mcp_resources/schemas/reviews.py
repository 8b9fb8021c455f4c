"""What an operator gives with a step of a review."""

from typing import Annotated

from pydantic import Field, StringConstraints

from mcp_resources.protocol.fields import Storable, WireModel

Comment = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000), Storable]


class ReviewStep(WireModel):
    """The body of a submission, an approval or a rejection."""

    comment: Comment | None = Field(None, description="It goes into the history and the e-mail.")
