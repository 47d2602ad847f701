"""Machines made from the bundled motorcycles' tables."""

from kinobs.loading.modelfile import read_tables

FRONTS = {"fork": "motorcycle", **{name: f"motorcycle_{name}" for name in ("hossack", "telelever", "tesi")}}
REARS = {"swinging_arm": "motorcycle", "paralever": "motorcycle_paralever"}


def machine(front="fork", rear="swinging_arm", tyres="magic", road=None):
    """A model's tables, and those of its motorcycle among them."""
    tables = read_tables(FRONTS[front])
    own = tables["assemblies"]["machine"]
    own["rear"] = read_tables(REARS[rear])["assemblies"]["machine"]["rear"]
    for end in ("front", "rear"):
        if tyres == "simple":
            tables["assemblies"][f"{end}_simple"]["lag"] = True
            del own[end]["wheel"]["ridden_tyre"]
    if road:
        tables["assemblies"]["road"], own["road"] = {"type": "road", **road}, "road"
    return tables, own
