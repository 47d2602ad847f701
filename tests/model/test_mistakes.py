"""A mistake in a model is named with its file, its place and its cause."""

import pytest

import kinobs
from hatch import hatch_file
from kinobs import KinobsError
from kinobs.host.generation import generate_code
from kinobs.loading.modelfile import MAX_BYTES

LOOP = 'head = { between = ["H", "foot"], lengths = [0.1, 0.1] }'
ROWS = f"[tables]\nbig = {[[i, i] for i in range(1025)]}\n[bodies]"
BODIES = "[bodies]\n" + "".join(f"b{i} = {{ mass = 0 }}\n" for i in range(128))

MISTAKES = [
    ("damping =", "dampng =", "joints.hinge", "unknown key 'dampng'; did you mean 'damping'?"),
    ("[bodies]", "[body]", "", "did you mean 'bodies'?"),
    ('"revolute"', '"revolut"', "joints.hinge", "did you mean 'revolute'?"),
    ('"lid"], at', '"lidd"], at', "joints.hinge", "unknown body 'lidd'; did you mean 'lid'?"),
    ('body = "lid"', 'body = "door"', "sensors.gyro", "unknown body 'door'"),
    ('"250 N"', '"250 kg"', "forces.gas.preload", "is in kg, but this needs N"),
    ('head = "0.3 * tip"', LOOP, "points.head", "the loop cannot close"),
    ('m = "12 kg"', "m = 0", "joints.hinge", "moving 'hinge' moves no mass"),
    ('m = "12 kg"', "m = 12 kg", "", "line 5, column 8); a value with a unit or a name needs quotes"),
    ('m = "12 kg"', "m = “12 kg”", "", "curly quotes"),
    ('m = "12 kg"', 'm = "12,5 kg"', "parameters.m", "decimals with a point"),
    ('m = "12 kg"', 'm = "2 * m"', "parameters.m", "m → m"),
    ('m = "12 kg"', 'm = "12 kg"\nt = "3 mm"', "parameters.t", "taken by the time"),
    ("gravity = [0, -9.81]", "", "gravity", "above the first [heading]"),
    ('["H", "tip"]', '["H", "tip", "foot"]', "bodies.lid.rod", "has 3 items, but may have only 2"),
    ('"position(lid, tip).y"', '{ value = "hinge", unit = "deg" }', "outputs.height.unit", 'write "rad" and not "deg"'),
    ('height = "position(lid, tip).y"', 'hinge = "hinge"', "outputs.hinge", "reported already"),
    ("height =", "gas_length =", "outputs.gas_length", "taken by forces.gas"),
    ("gyro = {", "t_s = {", "sensors.t_s", "holds the time"),
    ('drive = "motor"', 'drive = "hinge_accel"', "joints.hinge.drive", "cannot depend on an acceleration"),
    ('drive = "motor"', 'drive = "sqrt(hinge_rate)"', "observer.initial", "'hinge_rate' has no finite slope"),
    ('step = "5 ms"', 'step = "5 ms"\nfilter = "kalman"', "observer.filter", "choose from ekf, "),
    ("[bodies]", ROWS, "tables.big", "may have only 1024"),
    ("[bodies]", BODIES, "bodies", "the limit is 128"),
    ("[bodies]", "#" * MAX_BYTES + "\n[bodies]", "", "4,000,000 bytes"),
]


@pytest.mark.parametrize(("old", "new", "place", "cause"), MISTAKES, ids=[row[3] for row in MISTAKES])
def test_a_mistake_is_placed_and_explained(old, new, place, cause, tmp_path):
    path = hatch_file(tmp_path, old, new)
    with pytest.raises(KinobsError) as caught:
        generate_code(path)
    assert (caught.value.file, caught.value.place) == (str(path), place)
    assert cause in caught.value.cause


def test_keywords_of_c_and_python_are_names_like_any_other(tmp_path):
    renamed = "hinge", "switch", "volts", "float", "motor", "lambda", "height", "double", "gyro = {", "int = {"
    plain = kinobs.run(hatch_file(tmp_path), kinobs.simulate(tmp_path / "hatch.toml"))
    log = kinobs.simulate(tmp_path / "hatch.toml")
    found = kinobs.run(hatch_file(tmp_path, *renamed), {"t_s": log["t_s"], "float": log["volts"], "int": log["gyro"]})
    assert found["switch"].tolist() == plain["hinge"].tolist() and found["double"].tolist() == plain["height"].tolist()


def test_a_file_from_notepad_is_the_same_model(tmp_path):
    plain = kinobs.load(path := hatch_file(tmp_path))
    path.write_bytes(path.read_text().replace("\n", "\r\n").replace("[joints]", "[Joints]").encode("utf-8-sig"))
    assert kinobs.load(path) == plain
