"""The gates of `tumble bake`, as the panel and the headless command offer them."""

from typing import Any, NamedTuple


class Gate(NamedTuple):
    name: str  # Of its property. That of its flag has hyphens.
    label: str
    description: str
    kind: type

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


# Each of these has a limit, and a property `use_NAME` that switches it on.
LIMITS = (
    Gate("max_overlap", "Overlap", "The deepest overlap that is allowed, in metres", float),
    Gate("max_fallen", "Fallen", "How many bodies may fall out of the world", int),
    Gate("max_energy_gain", "Energy Gain", "How much energy may come from nowhere, in joules", float),
    Gate("max_breaks", "Breaks", "How many constraints and bonds may break", int),
    Gate("max_joint_conflicts", "Forced Open", "How many constraints may be forced open", int),
    Gate("max_pass_throughs", "Pass-Throughs", "How many pairs of bodies may pass through each other", int),
)
SETTLED = Gate("require_settled", "Require Settled", "Nothing may still move at the end", bool)


def flags(settings: Any) -> dict[str, str | None]:
    """Returns the flags for the gates that are switched on in a scene's settings. None is a flag without a value."""
    on = (gate for gate in LIMITS if getattr(settings, f"use_{gate.name}"))
    limits: dict[str, str | None] = {
        gate.flag: f"{getattr(settings, gate.name):.7g}" if gate.kind is float else str(getattr(settings, gate.name))
        for gate in on
    }
    return limits | {SETTLED.flag: None} if settings.require_settled else limits
