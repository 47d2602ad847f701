"""What the actuators share: each key becomes the variable NAME_key, which their laws then use."""

from string import Template

from kinobs.assemblies.base import Assembly, Site
from kinobs_codegen.model.base import Value


class Device(Assembly):
    def variables(self, site: Site, *keys: str, **laws: str) -> dict[str, Value]:
        """A variable for each key and each law. Through them a tunable parameter stays one."""
        given = {f"{site.name}_{key}": getattr(self, key) for key in keys}
        return given | {f"{site.name}_{name}": law(site, text) for name, text in laws.items()}

    def positive(self, site: Site, key: str, unit: str = "", *, or_zero: bool = False) -> float:
        return site.scope.positive(getattr(self, key), unit, place=key, or_zero=or_zero)


def law(site: Site, text: str) -> str:
    """`$key` stands for NAME_key."""
    template = Template(text)
    return template.substitute({key: f"{site.name}_{key}" for key in template.get_identifiers()})


def smooth_sign(rate: str, width: str) -> str:
    """As a joint's own dry friction builds up."""
    return f"{rate} / sqrt({rate}^2 + {width}^2)"
