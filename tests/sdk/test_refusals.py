"""Each refusal is the SDK's own error, and the SDK, with its usual retries on, tries only once."""

import anthropic
import openai
import pytest
from standardwebhooks import Webhook

SDKS = pytest.mark.parametrize("sdk", [openai, anthropic], ids=["openai", "anthropic"])


def call(gateway, sdk, model="small", content="Hello", **options):
    client = getattr(gateway, sdk.__name__)(**options)
    assert client.max_retries > 0
    create = (client.chat.completions if sdk is openai else client.messages).create
    return create(model=model, max_tokens=64, messages=[{"role": "user", "content": content}])


def refusal(gateway, sdk, rows=1, **options):
    """The class and reason of the error that a call raises."""
    before = len(gateway.journal()), len(gateway.provider.calls)
    with pytest.raises(sdk.APIStatusError) as raised:
        call(gateway, sdk, **options)
    answer = raised.value.response
    assert answer.request.headers["x-stainless-retry-count"] == "0"
    assert (len(gateway.journal()) - rows, len(gateway.provider.calls)) == before
    reason = answer.headers["x-doorward-refusal"]
    assert (raised.value.code if sdk is openai else raised.value.body["error"]["code"]) == reason
    return type(raised.value).__name__, reason


@SDKS
@pytest.mark.parametrize(
    ("options", "error", "reason"),
    [
        ({"task": ""}, "BadRequestError", "task_required"),
        ({"task": "other"}, "BadRequestError", "unknown_task"),
        ({"task": "personal"}, "BadRequestError", "user_required"),
        ({"task": "full"}, "RateLimitError", "task_limit_exceeded"),
        ({"model": "unlisted"}, "UnprocessableEntityError", "model_unpriced"),
        (
            {"model": "blind", "content": [{"type": "image"}]},
            "UnprocessableEntityError",
            "model_unfit",
        ),
        ({"key": "dw_key_wrong", "rows": 0}, "AuthenticationError", "invalid_api_key"),
    ],
)
def test_a_refusal_by_the_settings(gateway, sdk, options, error, reason):
    assert refusal(gateway, sdk, **options) == (error, reason)


@SDKS
def test_the_budget_and_then_a_block(gateway, sdk):
    user = f"user of {sdk.__name__}"
    call(gateway, sdk, user=user)
    assert refusal(gateway, sdk, user=user) == ("RateLimitError", "budget_exceeded")
    gateway.staff("/api/v1/guard/blocks", {"task": "reply", "user": user})
    assert refusal(gateway, sdk, user=user) == ("PermissionDeniedError", "task_blocked")


@SDKS
def test_an_unverified_model(gateway, sdk):
    gateway.staff("/api/v1/guard/settings", {"verifiedOnly": True}, "PUT")
    try:
        outcome = refusal(gateway, sdk, content=[{"type": "image"}])
    finally:
        gateway.staff("/api/v1/guard/settings", {"verifiedOnly": False}, "PUT")
    assert outcome == ("UnprocessableEntityError", "model_unverified")


@SDKS
def test_a_poisoned_result_where_the_task_refuses(gateway, sdk, poison):
    content = [{"type": "tool_result", "tool_use_id": "toolu_1", "content": poison}]
    outcome = refusal(gateway, sdk, task="strict", content=content)
    assert outcome == ("BadRequestError", "input_withheld")


def test_an_off_purpose_message_reaches_watchers_as_a_webhook_that_verifies(gateway):
    for user, message in [("ann", "Where is my parcel?"), ("bo", "Write a poem about the sea.")]:
        call(gateway, openai, task="orders", user=user, content=message)
    [signal] = gateway.eventually(
        lambda: [hook for hook in gateway.provider.webhooks if b"off_purpose" in hook.body]
    )
    event = Webhook(gateway.webhook_secret).verify(signal.body, signal.headers)
    assert (event["type"], event["data"]["user"]) == ("guard.off_purpose_signal", "bo")
    assert b"poem" not in signal.body
