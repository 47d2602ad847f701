"""What an import leaves out is said by every command, once."""

import subprocess
import sys

import kinobs

LEVER = """<robot name="lever"><link name="world"/>
<link name="arm"><inertial><origin xyz="0 0 -1"/><mass value="2"/></inertial><collision/></link>
<joint name="q" type="continuous"><parent link="world"/><child link="arm"/></joint></robot>"""


def test_a_cached_observer_repeats_the_remarks(tmp_path, caplog):
    (path := tmp_path / "lever.urdf").write_text(LEVER, encoding="utf-8")
    remark = f"{path}: Left out: contacts and collision shapes."
    for _ in range(2):
        kinobs.build(path)
    assert caplog.messages == [remark]
    script = "import sys, kinobs; kinobs.build(sys.argv[1]); assert 'casadi' not in sys.modules"
    assert (
        subprocess.check_output([sys.executable, "-c", script, path], stderr=subprocess.STDOUT, text=True)
        == f"{remark}\n"
    )
