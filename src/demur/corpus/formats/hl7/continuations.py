"""Messages sent in fragments: each ends in a DSC, whose pointer the next has in MSH-14."""

from demur.corpus.formats.hl7.messages import Message
from demur.corpus.formats.hl7.segments import Segment

_Pointer = tuple[str, str]  # the sender and its pointer


class Continuations:
    """Holds fragments, from any file and in any order, until their message is whole."""

    def __init__(self) -> None:
        self._heads: dict[_Pointer, list[tuple[Message, int]]] = {}
        self._tails: dict[_Pointer, list[Message]] = {}

    def add(self, message: Message) -> tuple[Message, int] | None:
        """A whole message and the number of its fragments, if this one completes it."""
        header, count = message.segments[0], 1
        pointer = header.raw(4), header.part(14)
        if self._heads.get(pointer):
            head, count = self._heads[pointer].pop(0)
            message, count = _joined(head, message), count + 1
        elif header.part(14) and not {"PID", "OBR"} <= {each.name for each in message.segments}:
            self._tails.setdefault(pointer, []).append(message)
            return None
        while (last := message.segments[-1]).name == "DSC" and last.part(1):
            pointer = header.raw(4), last.part(1)
            if not self._tails.get(pointer):
                self._heads.setdefault(pointer, []).append((message, count))
                return None
            message, count = _joined(message, self._tails[pointer].pop(0)), count + 1
        return message, count

    def refuse_rest(self) -> int:
        """Refuse the fragments that are still held, and count them."""
        heads = [head for held in self._heads.values() for head in held]
        tails = [tail for held in self._tails.values() for tail in held]
        for message, _ in heads:
            message.refuse(message.line, "begins a message whose continuation (DSC) is missing")
        for message in tails:
            message.refuse(message.line, "continues a message (MSH-14) whose start is missing")
        return sum(count for _, count in heads) + len(tails)


def _joined(head: Message, tail: Message) -> Message:
    segments, rest = head.segments[:-1], tail.segments[1:]
    if rest and rest[0].name == "ADD" and len(segments) > 1:  # cut in the middle of a segment
        cut, added = segments.pop(), rest.pop(0)
        separator = cut.delimiters.field
        raw = separator.join(cut.fields) + separator.join(added.fields[1:])
        segments.append(Segment(cut.line, raw, cut.delimiters))
    # Some senders repeat the patient and the order in each fragment.
    sent = [segment.fields for segment in segments if segment.name in ("PID", "OBR")]
    while rest and rest[0].fields in sent:
        rest.pop(0)
    return Message(head.line, head.refuse, segments + rest)
