"""What a command records on its `--report`."""

from kinobs_codegen.options import Options


def facts(model: str, options: Options, **more: object) -> dict[str, str]:
    """What a page was made from."""
    changed = ", ".join(f"{name} = {value}" for name, value in options.values.items())
    given = {"model": model, "changed_values": changed, "step": options.step, **more}
    return {name.replace("_", " ").capitalize(): str(fact) for name, fact in given.items() if fact not in (None, "")}
