"""A sound model file, and copies of it with one mistake."""

HATCH = """
gravity = [0, -9.81]

[parameters]
m = "12 kg"
L = "900 mm"
k = { value = "2 N/mm", tunable = true }

[points]
H = [0, 0]
tip = { origin = "H", length = "L", angle = "30 deg" }
foot = [0.05, -0.3]
head = "0.3 * tip"

[bodies]
lid = { mass = "m", rod = ["H", "tip"] }

[joints]
hinge = { type = "revolute", bodies = ["ground", "lid"], at = "H", drawn = "30 deg", damping = 0.5, drive = "motor" }

[forces]
gas = { type = "spring", bodies = ["ground", "lid"], points = ["foot", "head"], stiffness = "k", preload = "250 N" }

[inputs]
volts = "V"

[states]
motor = { rate = "(2*volts - motor) / 0.05", unit = "N m" }

[sensors]
gyro = { type = "gyro", body = "lid", noise = "0.5 deg/s" }

[outputs]
height = "position(lid, tip).y"

[observer]
step = "5 ms"

[simulation]
duration = 0.5
signals = { volts = "3*sin(2*t)" }
"""


def hatch_file(folder, *replacements):
    """Pairs of old and new text."""
    text = HATCH
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (folder / "hatch.toml").write_text(text, encoding="utf-8")
    return folder / "hatch.toml"
