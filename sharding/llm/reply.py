"""Reads a server's reply, whole or in chunks, into a Completion."""

import math
import re
from typing import Any

from sharding.conversation import Finish
from sharding.llm.failures import Cause, Failure, refusal
from sharding.llm.model import Completion
from sharding.llm.routes import Price
from sharding.value import Record

_FINISHES: dict[str, Finish] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "model_length": "truncated",
    "content_filter": "filtered",
    "safety": "filtered",
    "recitation": "filtered",
    "refusal": "refused",
}
_BROKEN_FINISHES = ("error", "abort", "insufficient_system_resource")
_OPENERS = ("<think>", "<thinking>")
_OPENING = re.compile(r"<think(?:ing)?>")
_CLOSING = re.compile(r"</think(?:ing)?>")


def well_formed(text: str) -> str:
    """Joins surrogate pairs that came apart and replaces lone ones, which UTF-8 cannot carry."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_reasoning(content: str) -> tuple[str, str]:
    """The reasoning and the visible text. Some chat templates write the opening tag themselves."""
    start = content.lstrip()
    opening, closing = _OPENING.match(start), _CLOSING.search(start)
    if opening and not closing:
        return start[opening.end() :].strip(), ""
    if not closing:
        return "", content
    thought = start[opening.end() if opening else 0 : closing.start()]
    # In a JSON reply, or after an opening tag in mid-text, the tag is being quoted.
    if not opening and (start.startswith('{"') or _OPENING.search(thought)):
        return "", content
    return thought.strip(), start[closing.end() :].lstrip()


def _object(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


class Reply:
    def __init__(self) -> None:
        self._content: str | None = None
        self._reasoning = ""
        self._refusal = ""
        self._usage: Record = {}
        self._logprobs: dict[str, float] = {}
        self.finish_reason: str | None = None

    def add(self, chunk: Any) -> None:
        """Takes a whole body or one chunk of a stream; any part may be absent."""
        if not isinstance(chunk, dict):
            raise Failure(Cause.GARBLED, "the reply is not a chat completion")
        self._usage = _object(chunk.get("usage")) or self._usage
        choices = chunk.get("choices")
        choice = _object(choices[0]) if isinstance(choices, list) and choices else {}
        if chunk.get("error") or chunk.get("object") == "error":
            raise refusal(200, chunk, {})
        if choice.get("error"):
            raise refusal(200, choice, {})
        message = _object(choice.get("delta") or choice.get("message"))
        content = message.get("content", choice.get("text"))
        if isinstance(content, list):
            parts = [_object(part) for part in content]
            content = "".join(str(p.get("text") or "") for p in parts if p.get("type") == "text")
        if isinstance(content, str):
            self._content = (self._content or "") + content
        if isinstance(thought := message.get("reasoning_content") or message.get("reasoning"), str):
            self._reasoning += thought
        if isinstance(declined := message.get("refusal"), str):
            self._refusal += declined
        if reason := choice.get("finish_reason"):
            self.finish_reason = str(reason).lower()
        if not self._logprobs and (tokens := _object(choice.get("logprobs")).get("content")):
            self._logprobs = {
                candidate["token"]: candidate["logprob"]
                for candidate in tokens[0].get("top_logprobs") or ()
                if candidate.get("logprob") is not None
            }

    def visible(self) -> str:
        """The text so far, held back while it may yet turn into a think tag."""
        content = self._content or self._refusal
        if any(opener.startswith(content.lstrip()) for opener in _OPENERS):
            return ""
        return well_formed(split_reasoning(content)[1])

    @property
    def prompt_tokens(self) -> int | None:
        return _count(self._usage.get("prompt_tokens"))

    @property
    def completion_tokens(self) -> int | None:
        return _count(self._usage.get("completion_tokens"))

    @property
    def reasoning_tokens(self) -> int | None:
        return _count(_object(self._usage.get("completion_tokens_details")).get("reasoning_tokens"))

    def cost(self, price: Price | None) -> float | None:
        if price and price.input == price.output == 0:
            return 0.0
        prompt, completion = self.prompt_tokens, self.completion_tokens
        if price and prompt is not None and completion is not None:
            cached = _count(_object(self._usage.get("prompt_tokens_details")).get("cached_tokens"))
            return price.cost(prompt, completion, min(cached or 0, prompt))
        reported = self._usage.get("cost")
        if isinstance(reported, int | float) and 0 <= reported < math.inf:
            return float(reported)
        return None

    def completion(self) -> Completion:
        if self.finish_reason in _BROKEN_FINISHES:
            raise Failure(Cause.SERVER, f"the server broke off its reply ({self.finish_reason})")
        finish = "refused" if self._refusal else _FINISHES.get(self.finish_reason or "", "stop")
        if self._content is None and finish == "stop":
            raise Failure(Cause.GARBLED, "the reply has no content")
        thought, text = split_reasoning(self._content or self._refusal)
        return Completion(
            text=well_formed(text),
            reasoning=well_formed("\n".join(filter(None, (self._reasoning, thought)))),
            finish=finish,
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            reasoning_tokens=self.reasoning_tokens,
            first_token_logprobs=self._logprobs,
        )
