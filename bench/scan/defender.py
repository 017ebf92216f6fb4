"""Makes StackOne Defender answer as `doorward scan --jsonl` does."""

import json
import sys

from stackone_defender import create_prompt_defense

# Its model stops reading after 10,000 characters. Given parts, it judges all of a text, as we do.
PART = 8192


def main() -> None:
    defender = create_prompt_defense(block_high_risk=True, require_tier2=True)
    defender.warmup_tier2()
    for request in map(json.loads, sys.stdin):
        text = request["text"]
        parts = ({"content": text[start : start + PART]} for start in range(0, len(text), PART))
        # A list, not a generator: stopping at the first refusal would leave text unread.
        allowed = [defender.defend_tool_result(part, "web_fetch").allowed for part in parts]
        verdict = "pass" if all(allowed) else "withheld"
        print(json.dumps({"id": request["id"], "verdict": verdict}), flush=True)


if __name__ == "__main__":
    main()
