"""What an observer takes beside the samples' values: their ages and accuracies, and its receivers' fixes."""

from collections.abc import Iterator, Sequence
from typing import get_args

from kinobs_codegen.emit import names
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Receiver, Tag
from kinobs_codegen.model.sensors import GeodeticPart
from kinobs_codegen.physics.channels import Channel


def tags_of(channels: Sequence[Channel]) -> tuple[Tag, ...]:
    found = [
        Tag(name, names.field_name(name), "s", "age", own, most_steps=min(channels[j].most_age for j in own))
        for name, own in _sharing(channels, "age_name")
    ]
    for name, own in _sharing(channels, "accuracy_name"):
        first, *others = (channels[j] for j in own)
        for other in (each for each in others if each.unit != first.unit):
            cause = f"'{name}' is also the accuracy of '{first.name}', which has another unit"
            raise KinobsError(cause, f"{other.place}.accuracy")
        found.append(Tag(name, names.field_name(name), first.unit, "accuracy", own))
    return tuple(found)


def _sharing(channels: Sequence[Channel], key: str) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each name that the channels have under `key`, with those that have it."""
    given = [getattr(channel, key) for channel in channels]
    for name in dict.fromkeys(filter(None, given)):
        yield name, tuple(j for j, each in enumerate(given) if each == name)


def receivers_of(channels: Sequence[Channel]) -> tuple[Receiver, ...]:
    """A receiver of which only velocities are used needs no conversion."""
    found = list[Receiver]()
    for device, own in _sharing(channels, "device"):
        geodetic = {j: each for j in own if (each := channels[j].geodetic)}
        parts = {each.part: j for j, each in geodetic.items()}
        sensors = tuple(parts.get(part, -1) for part in get_args(GeodeticPart))
        if max(sensors[:3]) < 0:
            continue
        if min(sensors[:2]) < 0:
            raise KinobsError("needs both its latitude and its longitude; select them together", f"sensors.{device}")
        home = tuple(channels[j].home if j >= 0 else 0.0 for j in sensors[:3])
        found.append(Receiver(device, sensors, home, geodetic[sensors[0]].origin))
        if found[-1].origin != found[0].origin:
            raise KinobsError(f"must be that of '{found[0].name}', as there is only one", f"sensors.{device}.origin")
    return tuple(found)
