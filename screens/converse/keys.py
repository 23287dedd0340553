"""The keys of Converse, most useful first."""

from textual.binding import Binding, BindingType

GUIDE = (
    "Play a conversation as its user, or watch the simulator. While you type, the list of shards "
    "marks the one that your message reveals. In the transcript you can label the reply under the "
    "cursor, select its answer and overrule its score. The machine's label is kept beside yours. "
    "A conversation can be forked at any turn, and shown beside another."
)


def _key(
    key: str, action: str, name: str, tooltip: str, *, show: bool = True, priority: bool = False
) -> Binding:
    display = "enter" if key == "enter" else None
    return Binding(key, action, name, show, display, priority, tooltip, f"converse.{action}")


# Keys that move the focus have priority, so that a key typed right after lands in the new place.
BINDINGS: list[BindingType] = [
    _key("enter", "type", "Type", "Go to the message box", priority=True),
    _key("enter", "read", "Open", "Show the conversation under the cursor", priority=True),
    _key("r,ctrl+r", "retry", "Retry", "Make the failed call again"),
    _key("r,ctrl+r", "resume", "Resume", "Go on with a stopped or interrupted conversation"),
    _key("ctrl+g", "draft", "Draft", "Have the simulator write my message, for me to edit"),
    _key("ctrl+n", "next_shard", "Shard", "Change which shard my message reveals"),
    _key("escape", "transcript", "Transcript", "Go to the turns, to label them", priority=True),
    _key("space", "pause", "Pause", "Hold the simulator after the turn under way"),
    _key("space", "go_on", "Go on", "Let the simulator run again"),
    _key("n", "step", "Step", "Let the simulator take one turn"),
    _key("t,ctrl+t", "take_over", "Take over", "Write the user's turns myself"),
    _key("t,ctrl+t", "hand_back", "Hand back", "Let the simulator write the user's turns"),
    _key("s", "stop", "Stop", "Drop the call under way; the conversation can be resumed"),
    _key("p", "play", "Play", "Play this instruction in a new conversation"),
    _key("w", "watch", "Watch", "Watch this instruction in a new conversation"),
    _key("W", "new", "New", "Choose the mode, user, model and settings of a new conversation"),
    _key("f", "fork", "Fork", "Ask the turn under the cursor again: other words or another model"),
    _key("v", "beside", "Beside", "Show a second conversation, or start FULL, beside this one"),
    _key("v", "alone", "Close", "Close the conversation on the right"),
    _key("x", "swap", "Swap", "Change sides; the running controls are the left one's"),
    _key("P", "parent", "Parent", "Go to where this fork or recap came from", show=False),
    _key("l", "list", "List", "Go to the list of conversations"),
    _key(
        "slash", "search", "Search", "Find conversations by id or text", show=False, priority=True
    ),
    _key("b", "batches", "Batches", "Launch and follow batches", show=False),
    _key("c", "curate", "Open in Curate", "Go to this conversation's instruction", show=False),
]
