"""Imported files, and the user's meshes."""

import numpy as np
import pytest
import trimesh

import kinobs
from hatch import hatch_file
from kinobs.studio.document import Document
from kinobs.studio.edits import parts_of
from kinobs.studio.meshes import users_meshes

ARM = """<robot name="arm">
  <link name="base"/>
  <link name="boom">
    <inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin xyz="1 0 0" rpy="0 0 1.5707963268"/><geometry><mesh filename="box.stl" scale="2 1 1"/></geometry>
    </visual>
  </link>
  <joint name="luff" type="continuous">
    <parent link="base"/><child link="boom"/><origin xyz="0 0 5"/><axis xyz="0 1 0"/>
  </joint>
</robot>"""
BOX = trimesh.creation.box(bounds=[[0, 0, 0], [1, 2, 3]])


def meshes_of(document):
    return users_meshes(document.draft, document.poser.sketch)


def corners(shape):
    return np.array([shape.vertices.min(axis=0), shape.vertices.max(axis=0)])


def test_a_urdf_file_shows_its_mesh_and_is_saved_as_a_new_model_file(tmp_path):
    BOX.export(tmp_path / "box.stl")
    (tmp_path / "arm.urdf").write_text(ARM)
    (tmp_path / "arm.toml").write_text("mine")
    document = Document(tmp_path / "arm.urdf")
    meshes, errors = meshes_of(document)
    assert not errors and corners(meshes["boom"]) == pytest.approx(np.array([[-1, 0, 5], [1, 2, 8]]), abs=1e-6)
    assert list(parts_of(document.text))[-1] == "boom_mesh"
    assert document.save(document.file_name) == tmp_path / "arm_2.toml"
    assert "luff" in kinobs.load(tmp_path / "arm_2.toml").joints and (tmp_path / "arm.urdf").read_text() == ARM


def test_a_mirrored_mesh_in_a_frame_is_placed_with_its_faces_outward(tmp_path):
    BOX.export(tmp_path / "box.stl")
    frame = 'frame = { at = [5, 0], angle = "90 deg" }'
    entry = f'skin = {{ type = "mesh", body = "lid", file = "box.stl", scale = [1, 1, -1], {frame} }}'
    meshes, _ = meshes_of(Document(hatch_file(tmp_path, "[inputs]", f"[assemblies]\n{entry}\n[inputs]")))
    assert corners(meshes["lid"]) == pytest.approx(np.array([[3, 0, -3], [5, 1, 0]]), abs=1e-9)
    assert trimesh.Trimesh(*meshes["lid"]).volume == pytest.approx(6)


def test_a_collada_file_is_read_in_its_own_unit(tmp_path):
    text = BOX.export(file_type="dae").decode().replace("<up_axis>", '<unit name="mm" meter="0.001"/><up_axis>')
    (tmp_path / "box.dae").write_text(text)
    entry = 'skin = { type = "mesh", body = "lid", file = "box.dae" }'
    meshes, _ = meshes_of(Document(hatch_file(tmp_path, "[inputs]", f"[assemblies]\n{entry}\n[inputs]")))
    assert corners(meshes["lid"])[1] == pytest.approx([0.001, 0.002, 0.003])


def test_meshes_are_found_by_body_and_a_bad_one_is_named_without_hiding_the_others(tmp_path):
    (folder := tmp_path / "hatch_meshes").mkdir()
    BOX.export(folder / "lid.stl")
    (folder / "ground.ply").write_text("nothing")
    meshes, errors = meshes_of(Document(hatch_file(tmp_path)))
    assert corners(meshes["lid"])[1] == pytest.approx([1, 2, 3])
    assert len(errors) == 1 and "ground.ply" in str(errors[0])
